"""Keeps a core routing on the interface, through whatever happens to that interface."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from contextlib import closing
from ipaddress import IPv4Address
from random import Random
from typing import Any

from pyroute2 import AsyncIPRoute

from fanetd.config import Config
from fanetd.core.model import Entries, Model
from fanetd.core.motion.tracker import Tracker
from fanetd.core.node import Interface, Node
from fanetd.core.outputs import Report
from fanetd.core.services.vitals import Vitals
from fanetd.core.status import describe_node
from fanetd.errors import UserError
from fanetd.host.driver import Driver
from fanetd.host.footprint import Footprint
from fanetd.host.inputs import BatteryRead, apply_input
from fanetd.host.interface import KernelEvents, NotReady, find_interface
from fanetd.host.kernel import INHERITED_HOSTS_LIFE_S, INHERITED_PREFIXES_LIFE_S
from fanetd.host.observing import observer_keys
from fanetd.host.radio import RadioSocket
from fanetd.host.sending import poll_sent
from fanetd.host.stations import poll_stations
from fanetd.recorder.recorder import Recorder

log = logging.getLogger(__name__)

# After a farewell, packets are forwarded for as long as neighbours need to route around us.
DRAIN_S = 0.3


class Router:
    def __init__(self, config: Config, tracker: Tracker, recorder: Recorder | None) -> None:
        self._config = config
        self.stack = config.load_stack()
        self.table: Entries = {}
        """For a policy that learns one. It outlives the core, which a new interface replaces."""
        self._model: Model | None = None
        self._tracker = recorder.tracker if recorder else tracker
        self._recorder = recorder
        self._footprint = Footprint(
            config.interface, config.routing.announce, config.runtime_folder
        )
        self._keys: list[bytes] = []
        self._driver: Driver | None = None
        self._waiting_because = "starting"
        self.on_report: Callable[[Report], None] = lambda _: None

    async def run(self) -> None:
        """Runs until it is cancelled. However it ends, the routes stay."""
        routing = self._config.routing
        events = KernelEvents(self._footprint.writer.port, bool(routing.announce or routing.accept))
        with closing(events):
            async with AsyncIPRoute() as netlink:
                self._netlink, self._events = netlink, events
                while True:
                    await self._route_over(*await self._wait_for_interface())
                    log.info("%s has changed: starting over", self._config.interface)
                    await self._footprint.erase(netlink)

    def tell_neighbours(self, for_good: bool) -> None:
        """The last thing that the core does."""
        if self._driver:
            self._driver.stop(for_good)

    async def leave_host(self) -> None:
        """After `run` has ended."""
        await asyncio.sleep(DRAIN_S)
        async with AsyncIPRoute() as netlink:
            await self._footprint.erase(netlink)

    def close(self) -> None:
        self._footprint.close()

    def set_keys(self, swarm_keys: list[bytes]) -> None:
        self._keys = observer_keys(swarm_keys) if self._config.observe_only else swarm_keys
        if self._driver:
            self._driver.node.set_keys(self._keys)
        if self._recorder:
            self._recorder.set_keys(self._keys)

    def set_model(self, model: Model | None) -> None:
        """The routes stay, and the core's next decision is the new model's."""
        self._model = model
        if self._driver:
            self._driver.node.model = model
        if self._recorder:
            self._recorder.end_segment()

    def note_battery(self, level: float | None) -> None:
        if self._driver and self._driver.node.vitals.battery != level:
            self._driver.give(BatteryRead(asyncio.get_running_loop().time(), level))

    def is_healthy(self) -> bool:
        return self._driver.is_on_time() if self._driver else bool(self._waiting_because)

    def driver(self) -> Driver:
        if self._driver is None or self._waiting_because:
            raise UserError(f"the daemon is not routing: {self._waiting_because or 'starting'}")
        return self._driver

    def driver_if_any(self) -> Driver | None:
        """Even while its interface is down."""
        return self._driver

    def describe(self, now: float) -> dict[str, Any]:
        driver = self.driver()
        node = describe_node(driver.node, now)
        return node | {
            "policy": self.stack.policy_name,
            "port": self._config.port,
            "mesh": str(driver.node.interface.mesh),
            "observe_only": self._config.observe_only,
            "announced": self._config.routing.announce,
            "send_failures": driver.radio.send_failures,
            "worst_lateness_s": round(driver.worst_lateness_s, 3),
            "warnings": node["warnings"] + self._footprint.warnings(),
        }

    async def _wait_for_interface(self) -> tuple[int, Interface]:
        config = self._config
        while True:
            try:
                found = await find_interface(self._netlink, config.interface, config.mesh)
            except NotReady as reason:
                if str(reason) != self._waiting_because:
                    log.warning("waiting: %s", reason)
                self._waiting_because = str(reason)
                await self._events.wait()
            else:
                if self._driver and self._waiting_because:
                    log.info("%s is back", config.interface)
                self._waiting_because = ""
                return found

    async def _route_over(self, index: int, interface: Interface) -> None:
        """Route until the interface is replaced or renumbered."""
        # The port comes first: it keeps a second daemon away from the first one's routes.
        with closing(RadioSocket(interface.name, self._config.port)) as radio:
            resuming = await self._take_over_host(index, interface)
            driver = self._driver = Driver(
                self._make_node(interface, resuming),
                self._recorder.apply_input if self._recorder else apply_input,
                radio,
                (lambda _: None) if self._config.observe_only else self._footprint.install,
            )
            driver.on_report = self.on_report
            counters = self._config.station_counters
            jobs = [driver.run(), poll_stations(counters, interface.name, driver.on_counters)]
            if driver.node.find_service(Vitals):
                jobs.append(poll_sent(interface.name, driver.on_sent))
            try:
                async with asyncio.TaskGroup() as group:
                    tasks = [group.create_task(job) for job in jobs]
                    await self._look_after_host(index, interface)
                    for task in tasks:
                        task.cancel()
            finally:
                self._driver = None

    async def _take_over_host(self, index: int, interface: Interface) -> bool:
        """True if the routes of an earlier process are still in use."""
        place = f"as {IPv4Address(interface.address)} on {interface.name}"
        if self._config.observe_only:
            # If fanetd was routing here before, its routes would stand in the other router's way.
            await self._footprint.erase(self._netlink)
            log.info("observing %s", place)
            return False
        resuming = await self._footprint.adopt(self._netlink, index, interface.mesh)
        log.info("routing %s%s", place, ", with the last process's routes" if resuming else "")
        return resuming

    def _make_node(self, interface: Interface, resuming: bool) -> Node:
        return Node(
            interface,
            self._keys,
            self.stack.protocol,
            self.stack.policy,
            self._tracker,
            self._config.core_settings,
            Random(secrets.randbits(256)),
            asyncio.get_running_loop().time(),
            resuming,
            self._model,
            self.table,
        )

    async def _look_after_host(self, index: int, interface: Interface) -> None:
        clock = asyncio.get_running_loop().time
        started = clock()
        self._events.look_again_in(INHERITED_HOSTS_LIFE_S)
        self._events.look_again_in(INHERITED_PREFIXES_LIFE_S)
        while True:
            await self._events.wait()
            if await self._wait_for_interface() != (index, interface):
                return
            if not self._config.observe_only:
                await self._footprint.repair(self._netlink, clock() - started)
