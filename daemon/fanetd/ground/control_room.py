"""Runs the controllers in `fanetd ground`, joined to the tree's root by the broker."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import IPv4Address
from pathlib import Path
from random import Random, SystemRandom
from time import monotonic
from typing import Any

from fanetd.core.outputs import Report
from fanetd.core.wire.pieces import DOWN as ORDER
from fanetd.core.wire.sections import BadFrame
from fanetd.errors import UserError
from fanetd.ground.broker import Connection, Session
from fanetd.ground.config import GroundConfig
from fanetd.ground.desks import make_desk
from fanetd.ground.learned import Learned
from fanetd.ground.logic.channel import GROUND
from fanetd.ground.logic.trunk import Trunk
from fanetd.ground.settings import DOWN, TREE, UP
from fanetd.keys import Keyring
from fanetd.plugins import load_stack

log = logging.getLogger(__name__)

MAX_ROOTS = 16
LONGEST_REST_S = 1.0
SAVE_EVERY_S = 10.0


class ControlRoom:
    def __init__(self, config: GroundConfig, keyring: Keyring) -> None:
        stack = load_stack(config.protocol, config.policy)
        self._desk = make_desk(stack, config.routing, config.model, Random(), monotonic())
        if config.model and not stack.controller_model_kind:
            raise UserError(f"{config.protocol} has no controller that runs a model")
        self._learned = Learned(Path(config.state_dir) if config.state_dir else None, self._desk)
        self._broker, self._keyring = config.mqtt, keyring
        self._prefix = f"{config.mqtt.topic}/{TREE}"
        self._trunks: dict[int, Trunk] = {}
        self._has_news = asyncio.Event()
        self._failure: str | None = None

    async def run(self) -> None:
        """Until it is cancelled."""
        if self._desk.by_name:
            log.info("running the controllers: %s", ", ".join(self._desk.by_name))
            try:
                await Connection(self._broker).keep(self._talk)
            finally:
                self._learned.save()

    def describe(self, now: float) -> dict[str, Any]:
        described = {}
        for name, controller in self._desk.by_name.items():
            with self._surviving():
                described[name] = controller.describe(now)
        return described

    def warnings(self, now: float) -> list[str]:
        warnings = [self._failure, self._learned.problem]
        if self._desk.by_name and not any(each.is_up(now) for each in self._trunks.values()):
            warnings.append("the controllers hear no ground node that runs their protocol")
        if self._desk.refused["no_controller"] or self._desk.refused["malformed"]:
            warnings.append("reports came that no controller can read: check --protocol")
        return [each for each in warnings if each]

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        """A fault in a controller must not take the map or a key change with it."""
        try:
            yield
        except Exception as error:
            failure = f"a controller has failed: {type(error).__name__}: {error}"
            if failure != self._failure:
                log.exception("%s", failure)
            self._failure = failure

    async def _talk(self, session: Session) -> None:
        await session.subscribe(f"{self._prefix}/{UP}/+")
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._command(session))
            while True:
                topic, sealed = await session.receive()
                with suppress(ValueError):  # the topic ends in no address
                    root = IPv4Address(topic.rpartition("/")[2])
                    if answer := self._hear(int(root), sealed, monotonic()):
                        await session.publish(f"{self._prefix}/{DOWN}/{root}", answer)

    def _hear(self, root: int, sealed: bytes, now: float) -> bytes | None:
        keys = self._keyring.keys
        trunk = self._trunks.get(root) or Trunk(keys, GROUND, root, SystemRandom(), now)
        trunk.set_keys(keys)
        try:
            piece = trunk.open(sealed, now)
            payload = trunk.join(piece, now) if piece else None
        except BadFrame:
            if not trunk.owes_greeting:
                return None
            piece = payload = None
        self._trunks[root] = trunk
        if len(self._trunks) > MAX_ROOTS:
            del self._trunks[min(self._trunks, key=lambda each: self._trunks[each].is_up(now))]
        if piece and payload is not None:
            with self._surviving():
                self._desk.on_report(Report(piece.topic, piece.node, payload), now)
            self._has_news.set()
        return trunk.sign_of_life(now) if trunk.owes_greeting or not piece else None

    async def _command(self, session: Session) -> None:
        save_at = monotonic() + SAVE_EVERY_S
        while True:
            self._has_news.clear()
            with self._surviving():
                self._desk.on_timer(monotonic())
                if monotonic() >= save_at:
                    save_at = monotonic() + SAVE_EVERY_S
                    self._learned.save()
            await self._send_orders(session)
            rest = min(LONGEST_REST_S, self._desk.next_deadline() - monotonic())
            with suppress(TimeoutError):
                async with asyncio.timeout(max(0.001, rest)):
                    await self._has_news.wait()

    async def _send_orders(self, session: Session) -> None:
        """To every root that is heard, since a swarm that has split may have several."""
        for order in self._desk.take_orders():
            for root, trunk in list(self._trunks.items()):
                if trunk.is_up(now := monotonic()):
                    for sealed in trunk.seal(ORDER, order.topic, order.to or 0, order.payload, now):
                        await session.publish(f"{self._prefix}/{DOWN}/{IPv4Address(root)}", sealed)
