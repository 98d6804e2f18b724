"""The ground's side of the conversation. It speaks only in answer to a report, so it has no
timer and no queue, and an order that was lost is made afresh for the next report.
"""

from collections import Counter
from random import Random
from typing import TypeVar

from fanetd.core.wire.addresses import MAX_NODES
from fanetd.core.wire.sections import BadFrame
from fanetd.ground.logic.channel import GROUND, Channel
from fanetd.ground.logic.delivery import Delivery
from fanetd.ground.logic.forecast import forecast_cut_offs
from fanetd.ground.logic.report import Report, read_report
from fanetd.ground.logic.roster import Roster
from fanetd.ground.logic.rotation import Rotation
from fanetd.ground.logic.sighting import Sighting

T = TypeVar("T")


class Dispatcher:
    def __init__(self, keys: list[bytes], ground: set[int], roster: Roster, rng: Random) -> None:
        """`ground` is the addresses of the nodes that count as the ground."""
        self.ground = ground
        self.roster = roster
        self.nodes: dict[int, Sighting] = {}
        self.rotation: Rotation | None = None
        self.delivery = Delivery(rng)
        self.refused: Counter[str] = Counter()
        self._keys, self._rng = keys, rng
        self._channels: dict[int, Channel] = {}

    @property
    def keys(self) -> list[bytes]:
        """When they change, save them before sending any answer."""
        return self.rotation.keys if self.rotation else self._keys

    def set_keys(self, keys: list[bytes]) -> None:
        """Keys changed by hand end a rotation."""
        if keys != self.keys:
            self._keys, self.rotation = keys, None

    def rotate(self, members: dict[int, bytes], ground_secret: bytes, allow_unsaved: bool) -> None:
        # Nobody seals with the key of a rotation that is still at its first step.
        old = self.rotation.old if self.rotation and self.rotation.step == 0 else self.keys
        self.rotation = Rotation(old, members, ground_secret, allow_unsaved, self._rng)
        self.roster.enrol(members)

    def receive(self, address: int, payload: bytes, now: float) -> bytes | None:
        """Take what was published in a node's name, and return the answer to it, if any."""
        channel = self._channels.get(address) or Channel(self.keys, GROUND, address, self._rng, now)
        channel.set_keys(self.keys)
        try:
            order = self._hear(address, channel.open(payload, now), now)
        except BadFrame as refusal:
            self.refused[refusal.args[0]] += 1
            if not channel.owes_greeting:
                return None
            order = b""
        _remember(self._channels, address, channel)
        return channel.seal(order, now) if order or channel.owes_greeting else None

    def _hear(self, address: int, message: bytes, now: float) -> bytes:
        report = read_report(message)
        _remember(self.nodes, address, Sighting(address, report, now))
        return self._order_keys(address, report) or self.delivery.hear(address, report, now)

    def _order_keys(self, address: int, report: Report) -> bytes:
        rotation = self.rotation if self.rotation and not self.rotation.is_done else None
        if report.keys and rotation:
            return rotation.hear(address, report.keys)
        if report.keys and report.keys.public_key:
            self.roster.hear(address, report.keys.public_key)
        return b""

    def fresh(self, now: float) -> dict[int, Sighting]:
        return {address: each for address, each in self.nodes.items() if not each.is_stale(now)}

    def reachable(self, now: float) -> dict[int, Sighting]:
        """A silent node may return, unless the last change of keys has left it out."""
        rotation = self.rotation
        return {
            address: each
            for address, each in self.nodes.items()
            if not (rotation and rotation.has_shut_out(address) and each.is_stale(now))
        }

    def cut_offs(self, now: float) -> dict[int, int]:
        return forecast_cut_offs(self.fresh(now), self.ground, now)


def _remember(table: dict[int, T], address: int, entry: T) -> None:
    """A full table drops the node that has been silent longest."""
    table.pop(address, None)
    table[address] = entry
    if len(table) > MAX_NODES:
        del table[next(iter(table))]
