"""A node's side of the link to the ground station. Routing never waits on it."""

import asyncio
import importlib
import logging
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address
from random import SystemRandom
from typing import TYPE_CHECKING, Any

from fanetd.core.motion.tracker import Tracker
from fanetd.ground.logic.inbox import Inbox
from fanetd.ground.logic.orders import fingerprint, node_public_key
from fanetd.ground.logic.reporter import Reporter
from fanetd.ground.settings import DOWN, UP, Mqtt
from fanetd.inference.keeper import Keeper
from fanetd.inference.refusal import Refused
from fanetd.keys import Keyring

if TYPE_CHECKING:
    from fanetd.ground.broker import Connection, Session

log = logging.getLogger(__name__)

LEAST_GAP_S = 0.2
MOST_HEARD_PER_S = 100  # a flood at the broker must not take the CPU from routing

Status = Callable[[], dict[str, Any] | None]


class Uplink:
    def __init__(
        self,
        settings: Mqtt,
        keyring: Keyring,
        keeper: Keeper | None,
        tracker: Tracker,
        status: Status,
    ) -> None:
        """`status` gives None while the node is not routing."""
        self._settings, self._keyring, self._keeper = settings, keyring, keeper
        self._tracker, self._status = tracker, status
        self._inbox = Inbox(keeper.content_of) if keeper else None
        self._connection: Connection | None = None
        self._is_awaited, self._has_heard = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        """For ever."""
        # Hellos need not wait for a slow import or a slow disk.
        await asyncio.to_thread(importlib.import_module, "fanetd.ground.broker")
        from fanetd.ground.broker import Connection

        self._clock = asyncio.get_running_loop().time
        self._secret = await asyncio.to_thread(self._keyring.node_secret)
        log.info("this node's own key is %s", fingerprint(node_public_key(self._secret)))
        self._connection = Connection(self._settings)
        async with asyncio.TaskGroup() as tasks:
            if self._keeper and self._inbox:
                tasks.create_task(self._change_models(self._keeper, self._inbox))
            await self._connection.keep(self._talk)

    def describe(self) -> dict[str, Any]:
        problem = self._connection.problem if self._connection else "not yet connected"
        return {"address": str(self._settings), "problem": problem}

    async def _change_models(self, keeper: Keeper, inbox: Inbox) -> None:
        """Apart from any connection, so that a trial outlasts one."""
        while await self._has_heard.wait():
            self._has_heard.clear()
            if not (task := inbox.next_task()):
                continue
            try:
                if task.content is None:
                    await keeper.roll_back(task.model)
                else:
                    await keeper.adopt(task.content)
                inbox.finish(task.job, None)
            except Refused as refusal:
                log.warning("%s", refusal.naming(f"pushed model {task.model}"))
                inbox.finish(task.job, refusal)
            self._is_awaited.set()

    async def _talk(self, session: "Session") -> None:
        """Until the connection fails, or the node has another address."""
        while (status := self._status()) is None:  # noqa: ASYNC110
            await asyncio.sleep(self._settings.interval_s)
        name, interval_s = status["address"], self._settings.interval_s
        address, rng = int(IPv4Address(name)), SystemRandom()
        reporter = Reporter(
            address, self._keyring, self._secret, interval_s, rng, self._clock(), self._inbox
        )
        await session.subscribe(f"{self._settings.topic}/{DOWN}/{name}")
        async with asyncio.TaskGroup() as tasks:
            listening = tasks.create_task(self._listen(session, reporter))
            while (status := self._status()) and status["address"] == name:
                self._is_awaited.clear()
                payload = reporter.report(status, self._tracker, self._clock())
                await session.publish(f"{self._settings.topic}/{UP}/{name}", payload)
                await self._rest(reporter.interval_s)
            listening.cancel()

    async def _rest(self, seconds: float) -> None:
        await asyncio.sleep(LEAST_GAP_S)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds - LEAST_GAP_S):
                await self._is_awaited.wait()

    async def _listen(self, session: "Session", reporter: Reporter) -> None:
        while True:
            _, payload = await session.receive()
            logged = set(reporter.refused)
            if keys := reporter.receive(payload, self._clock()):
                self._keyring.use(keys, await asyncio.to_thread(self._keyring.store, keys))
                log.info("the ground has set the swarm keys: %s", " ".join(map(fingerprint, keys)))
            for reason in reporter.refused.keys() - logged:
                log.warning("refused a message from the broker: %s", reason)
            self._has_heard.set()
            if keys or reporter.is_awaited:
                self._is_awaited.set()
            await asyncio.sleep(1 / MOST_HEARD_PER_S)
