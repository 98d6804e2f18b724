"""The ground node's side of the link to the controllers. Routing never waits on it."""

import asyncio
import importlib
from collections import deque
from contextlib import suppress
from ipaddress import IPv4Address
from random import SystemRandom
from typing import TYPE_CHECKING

from fanetd.core.node import Node
from fanetd.core.outputs import Report
from fanetd.core.wire.pieces import UP as REPORT
from fanetd.core.wire.sections import BadFrame
from fanetd.errors import UserError
from fanetd.ground.logic.channel import GROUND
from fanetd.ground.logic.trunk import SIGN_OF_LIFE_EVERY_S, Trunk
from fanetd.ground.settings import DOWN, TREE, UP, Mqtt
from fanetd.host.inputs import Ordered
from fanetd.host.router import Router
from fanetd.keys import Keyring

if TYPE_CHECKING:
    from fanetd.ground.broker import Session

MAX_WAITING = 256
MOST_HEARD_PER_S = 500  # a flood at the broker must not take the CPU from routing


class RootLink:
    def __init__(self, settings: Mqtt | None, keyring: Keyring, router: Router) -> None:
        self._settings, self._keyring, self._router = settings, keyring, router
        self._trunk: Trunk | None = None
        self._waiting: deque[Report] = deque(maxlen=MAX_WAITING)
        self._has_news = asyncio.Event()
        router.on_report = self._on_report

    async def run(self) -> None:
        if self._settings:
            await asyncio.to_thread(importlib.import_module, "fanetd.ground.broker")
            from fanetd.ground.broker import Connection

            await Connection(self._settings).keep(self._talk)

    def warnings(self) -> list[str]:
        now = asyncio.get_running_loop().time()
        if not self._root() or (self._trunk and self._trunk.is_up(now)):
            return []
        if not self._settings:
            return ["no controller can be reached: add `[mqtt]`, and run `fanetd ground`"]
        return [f"no controller answers at {self._settings}: run `fanetd ground --protocol NAME`"]

    def _root(self) -> Node | None:
        """Our core, while it is routing and is the root of its tree."""
        with suppress(UserError):
            node = self._router.driver().node
            return node if node.tree.root == node.address else None
        return None

    def _on_report(self, report: Report) -> None:
        if self._trunk and self._trunk.is_up(asyncio.get_running_loop().time()):
            self._waiting.append(report)
            self._has_news.set()

    async def _talk(self, session: "Session") -> None:
        """Until the connection fails, or this core is no longer the root."""
        assert self._settings
        while not (node := self._root()):  # noqa: ASYNC110
            await asyncio.sleep(SIGN_OF_LIFE_EVERY_S)
        prefix, name = f"{self._settings.topic}/{TREE}", IPv4Address(node.address)
        now = asyncio.get_running_loop().time()
        self._trunk = trunk = Trunk(self._keyring.keys, node.address, GROUND, SystemRandom(), now)
        self._waiting.clear()
        await session.subscribe(f"{prefix}/{DOWN}/{name}")
        async with asyncio.TaskGroup() as tasks:
            listening = tasks.create_task(self._listen(session, trunk))
            await self._speak(session, f"{prefix}/{UP}/{name}", trunk, node)
            listening.cancel()

    async def _speak(self, session: "Session", topic: str, trunk: Trunk, node: Node) -> None:
        clock, sign_at = asyncio.get_running_loop().time, 0.0
        while self._root() is node:
            self._has_news.clear()
            trunk.set_keys(self._keyring.keys)
            if clock() >= sign_at or trunk.owes_greeting:
                sign_at = clock() + SIGN_OF_LIFE_EVERY_S
                await session.publish(topic, trunk.sign_of_life(clock()))
            for _ in range(len(self._waiting)):
                each = self._waiting.popleft()
                for sealed in trunk.seal(REPORT, each.topic, each.origin, each.payload, clock()):
                    await session.publish(topic, sealed)
            with suppress(TimeoutError):
                async with asyncio.timeout_at(sign_at):
                    await self._has_news.wait()

    async def _listen(self, session: "Session", trunk: Trunk) -> None:
        while True:
            _, sealed = await session.receive()
            now = asyncio.get_running_loop().time()
            with suppress(BadFrame, UserError):
                piece = trunk.open(sealed, now)
                if piece and (payload := trunk.join(piece, now)) is not None:
                    order = Ordered(now, piece.topic, piece.node or None, payload)
                    self._router.driver().give(order)
            if trunk.owes_greeting:
                self._has_news.set()
            await asyncio.sleep(1 / MOST_HEARD_PER_S)
