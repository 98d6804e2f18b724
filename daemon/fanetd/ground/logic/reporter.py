"""A node's side of the conversation: makes each report afresh, and checks each order."""

from collections import Counter, deque
from random import Random
from typing import Any, Protocol

import msgspec

from fanetd.core.motion.tracker import Tracker
from fanetd.core.wire.sections import BadFrame
from fanetd.ground.logic import orders
from fanetd.ground.logic.channel import GROUND, MAX_MESSAGE_BYTES, Channel
from fanetd.ground.logic.inbox import Inbox
from fanetd.ground.logic.report import PATH_S, KeyReport, make_report

SWARM_REPORTS_PER_S = 10
TICKET_LIFE_S = 5.0
INTRODUCE_EVERY = 16


class Keys(Protocol):
    keys: list[bytes]
    ground_key: bytes | None
    survives_reboot: bool


class Reporter:
    def __init__(
        self,
        address: int,
        ring: Keys,
        secret: bytes,
        interval_s: float,
        rng: Random,
        now: float,
        inbox: Inbox | None = None,
    ) -> None:
        self.address = address
        self.interval_s = self._shortest_interval_s = interval_s
        self.refused: Counter[str] = Counter()
        self._ring, self._secret, self._rng = ring, secret, rng
        self._channel = Channel(ring.keys, address, GROUND, rng, now)
        self._tickets: deque[tuple[bytes, float]] = deque(maxlen=32)
        self._since_greeting = 0
        self._inbox = inbox
        self._has_obeyed = self._saw_bad_signature = False

    @property
    def is_awaited(self) -> bool:
        """If so, the ground is waiting for the next report."""
        return self.owes_greeting or self._has_obeyed

    @property
    def owes_greeting(self) -> bool:
        return self._channel.owes_greeting

    def report(self, status: dict[str, Any], tracker: Tracker, now: float) -> bytes:
        # All reports cross the last hop to the ground, so it is their total that is capped.
        nodes = len(status["routes"]) + 1
        self.interval_s = max(self._shortest_interval_s, nodes / SWARM_REPORTS_PER_S)
        report = make_report(status, tracker.path(now, PATH_S), self.interval_s, now)
        report.keys = self._key_report(now) if self._ring.ground_key else None
        if report.model and self._inbox:
            report.model.receipt = self._inbox.receipt()
            report.model.saw_bad_signature = self._saw_bad_signature
        self._has_obeyed = self._saw_bad_signature = False
        if len(message := msgspec.msgpack.encode(report)) > MAX_MESSAGE_BYTES:
            message = msgspec.msgpack.encode(msgspec.structs.replace(report, routes={}))
        self._channel.set_keys(self._ring.keys)
        return self._channel.seal(message, now)

    def _key_report(self, now: float) -> KeyReport:
        self._since_greeting = 0 if self.owes_greeting else self._since_greeting + 1
        introduce = self._since_greeting % INTRODUCE_EVERY == 0
        self._tickets.append((ticket := self._rng.randbytes(orders.TICKET_BYTES), now))
        return KeyReport(
            ticket,
            orders.prove_keys(self._ring.keys, self.address, self._ring.survives_reboot),
            orders.node_public_key(self._secret) if introduce else None,
        )

    def receive(self, payload: bytes, now: float) -> list[bytes] | None:
        """The keys to hold from now on, if this is a good order to change them.

        An order about a model goes to the inbox.
        """
        try:
            self._channel.set_keys(self._ring.keys)
            if message := self._channel.open(payload, now):
                return self._obey(self._admit(message, now))
        except BadFrame as refusal:
            self.refused[refusal.args[0]] += 1
            self._saw_bad_signature |= refusal.args[0] == "bad_signature"
        return None

    def _obey(self, order: orders.Order) -> list[bytes] | None:
        self._has_obeyed = True
        if isinstance(order, orders.SetKeys):
            return orders.decrypt_keys(order, self._secret)
        if not self._inbox:
            raise BadFrame("runs_no_model")
        self._inbox.take(order)
        return None

    def _admit(self, message: bytes, now: float) -> orders.Order:
        if not self._ring.ground_key:
            raise BadFrame("no_ground_key")
        ticket, order = orders.verify(message, self.address, self._ring.ground_key)
        if not any(each == ticket and now - at < TICKET_LIFE_S for each, at in self._tickets):
            raise BadFrame("expired")
        self._tickets.clear()  # so that an earlier order cannot follow a later one
        return order
