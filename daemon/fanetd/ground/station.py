"""`fanetd ground`: joins the ground's logic to the broker, the disk and the page."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack
from functools import partial
from ipaddress import IPv4Address
from math import inf
from pathlib import Path
from random import SystemRandom
from time import monotonic
from typing import Any

import msgspec

from fanetd.errors import UserError
from fanetd.ground.broker import Connection, Session
from fanetd.ground.config import GroundConfig
from fanetd.ground.control_room import ControlRoom
from fanetd.ground.logic.dispatcher import Dispatcher
from fanetd.ground.logic.picture import describe_swarm
from fanetd.ground.logic.roster import Roster
from fanetd.ground.pushing import MAX_REQUEST_BYTES, Pushing
from fanetd.ground.rekeying import Rekeying
from fanetd.ground.roster_file import load_roster, save_roster
from fanetd.ground.settings import DOWN, UP
from fanetd.ground.web import serve_page
from fanetd.host.control_server import control_server
from fanetd.host.systemd import feed_watchdog, notify
from fanetd.keys import Keyring

log = logging.getLogger(__name__)

PICTURE_LIFE_S = 0.25
REPUBLISH_EVERY_S = 1.0


class Station:
    def __init__(self, config: GroundConfig) -> None:
        self._config = config
        self._folder = Path(config.state_dir) if config.state_dir else None
        self._keyring = Keyring(Path(config.key_file), self._folder)
        self._saved_roster = load_roster(self._folder) if self._folder else {}
        self._dispatcher = Dispatcher(
            self._keyring.keys, config.ground_nodes, Roster(self._saved_roster), SystemRandom()
        )
        self._keyring.on_change = lambda: self._dispatcher.set_keys(self._keyring.keys)
        self._rekeying = Rekeying(self._dispatcher, self._keyring, monotonic)
        self._connection = Connection(config.mqtt)
        self._control_room = ControlRoom(config, self._keyring)
        self._picture: dict[str, Any] = {}
        self._pictured_at = -inf

    async def run(self) -> None:
        """Until SIGTERM or SIGINT."""
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        loop.add_signal_handler(signal.SIGHUP, self._reload_keys)
        for each in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(each, stop.set)
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(serve_page(self._config.page, self.picture))
            if self._folder:
                pushing = Pushing(self._dispatcher, self._keyring, monotonic)
                handlers = self._rekeying.handlers | pushing.handlers
                server = control_server(self._folder, handlers, MAX_REQUEST_BYTES)
                await stack.enter_async_context(server)
            group = await stack.enter_async_context(asyncio.TaskGroup())
            jobs = [self._connection.keep(self._talk), self._control_room.run(), feed_watchdog()]
            if plain := self._config.republish:
                jobs.append(Connection(plain).keep(partial(self._republish, plain.topic)))
            for job in jobs:
                stack.callback(group.create_task(job).cancel)
            notify("READY=1")
            await stop.wait()

    def _reload_keys(self) -> None:
        try:
            self._keyring.reload()
        except UserError as error:
            log.warning("keeping the old keys: %s", error)

    async def _talk(self, session: Session) -> None:
        root = self._config.mqtt.topic
        await session.subscribe(f"{root}/{UP}/+")
        while True:
            topic, payload = await session.receive()
            try:
                sender = IPv4Address(topic.rpartition("/")[2])
            except ValueError:
                self._dispatcher.refused["bad_topic"] += 1
                continue
            answer = self._dispatcher.receive(int(sender), payload, monotonic())
            if self._save() and answer:
                await session.publish(f"{root}/{DOWN}/{sender}", answer)

    def _save(self) -> bool:
        """False while the keys are unsaved: no node may get a key that a restart would lose."""
        keys, known = self._dispatcher.keys, self._dispatcher.roster.known
        if self._folder and known != self._saved_roster:
            self._saved_roster = dict(known)
            try:
                save_roster(self._folder, known)
            except UserError as error:
                log.warning("%s", error)
        if keys != self._keyring.keys and self._keyring.store(keys):
            self._keyring.use(keys, survives_reboot=True)
        return keys == self._keyring.keys

    def picture(self) -> dict[str, Any]:
        if (now := monotonic()) - self._pictured_at > PICTURE_LIFE_S:
            self._picture = describe_swarm(self._dispatcher, now) | {
                "broker_problem": self._connection.problem,
                "rotation": self._rekeying.describe()["rotation"],
                "controllers": self._control_room.describe(now),
            }
            self._picture["warnings"] += self._control_room.warnings(now)
            self._pictured_at = now
        return self._picture

    async def _republish(self, root: str, session: Session) -> None:
        while True:
            picture = self.picture()
            await session.publish(f"{root}/swarm", msgspec.json.encode(picture))
            for node in picture["nodes"]:
                await session.publish(f"{root}/node/{node['address']}", msgspec.json.encode(node))
            await asyncio.sleep(REPUBLISH_EVERY_S)
