"""`fanetd run`: assembles the core and its adapters, and keeps them running."""

import asyncio
import importlib
import logging
import signal
from contextlib import closing
from ipaddress import IPv4Address
from pathlib import Path
from random import SystemRandom
from typing import Any, NoReturn

from pyroute2 import AsyncIPRoute

from fanetd.autopilot.telemetry import Telemetry
from fanetd.config import Config
from fanetd.core.motion.geodesy import to_ecef
from fanetd.core.motion.tracker import Tracker
from fanetd.core.node import Interface, Node
from fanetd.core.status import describe_node
from fanetd.errors import UserError
from fanetd.ground.uplink import report_to_ground
from fanetd.host.control import RUNTIME_FOLDER
from fanetd.host.control_server import control_server
from fanetd.host.driver import Driver
from fanetd.host.interface import KernelEvents, NotReady, find_interface
from fanetd.host.kernel import KernelTables
from fanetd.host.mavlink import Endpoint, follow_autopilot, parse_endpoint
from fanetd.host.radio import RadioSocket
from fanetd.host.stations import poll_stations
from fanetd.host.sysctl import Sysctls
from fanetd.host.systemd import feed_watchdog, notify
from fanetd.keys import Keyring
from fanetd.plugins import load_policy, load_protocol

log = logging.getLogger(__name__)

INHERITED_ROUTES_LIFE_S = 3.0
SETTLE_S = 0.05


class _InterfaceChanged(Exception):
    pass


class Daemon:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._keyring = Keyring(Path(config.key_file), config.state_folder)
        self._keyring.on_change = self._use_keys
        self._protocol = load_protocol(config.protocol)
        self._policy = load_policy(config.policy)()
        self._endpoint = parse_endpoint(config.mavlink) if config.mavlink else None
        self._tracker = Tracker()
        self._telemetry = Telemetry(self._tracker, config.system_id)
        self._driver: Driver | None = None
        self._waiting_because = "starting"
        if config.position:
            self._tracker.stand_at(to_ecef(*config.position))

    async def run(self) -> None:
        """Route until SIGTERM or SIGINT, then leave the host as it was found."""
        self._loop = asyncio.get_running_loop()
        self._kernel_changed = asyncio.Event()
        self._crash: asyncio.Future[None] = self._loop.create_future()
        self._loop.set_exception_handler(self._on_callback_error)
        serving = asyncio.create_task(self._serve())
        for stop in (signal.SIGTERM, signal.SIGINT):
            self._loop.add_signal_handler(stop, serving.cancel)
        self._loop.add_signal_handler(signal.SIGHUP, self._reload_keys)
        await asyncio.wait([serving])
        if not serving.cancelled():
            _raise_first(serving.exception())

    def _reload_keys(self) -> None:
        try:
            self._keyring.reload()
        except UserError as error:
            log.warning("keeping the old keys: %s", error)

    def _use_keys(self) -> None:
        if self._driver:
            self._driver.node.set_keys(self._keyring.keys)

    def _on_callback_error(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """A daemon that has lost its timer would look alive and route nothing, so it stops."""
        if "exception" in context and not self._crash.done():
            self._crash.set_exception(context["exception"])

    async def _serve(self) -> None:
        folder = Path(self._config.state_dir or RUNTIME_FOLDER)
        async with control_server(folder, {"status": self._status}), asyncio.TaskGroup() as tasks:
            tasks.create_task(self._follow_interface())
            if self._endpoint:
                tasks.create_task(self._follow_autopilot(self._endpoint))
            tasks.create_task(feed_watchdog(lambda: not self._driver or self._driver.is_on_time()))
            if mqtt := self._config.mqtt:
                tasks.create_task(
                    report_to_ground(
                        mqtt,
                        self._keyring,
                        self._config.state_folder,
                        self._tracker,
                        lambda: (
                            self._status({}) if self._driver and not self._waiting_because else None
                        ),
                    )
                )
            notify("READY=1")
            await self._crash

    async def _follow_autopilot(self, endpoint: Endpoint) -> None:
        # Hellos need not wait for this slow import.
        await asyncio.sleep(0.1)
        await asyncio.to_thread(importlib.import_module, "filterpy.kalman")
        await follow_autopilot(endpoint, self._telemetry)

    async def _follow_interface(self) -> None:
        async with AsyncIPRoute() as netlink:
            await netlink.bind(groups=0)
            with closing(KernelEvents(netlink.getsockname()[0])) as events:
                self._loop.add_reader(events, self._on_kernel_events, events)
                try:
                    while True:
                        await self._route_over(netlink, *await self._wait_for_interface(netlink))
                finally:
                    self._loop.remove_reader(events)

    def _on_kernel_events(self, events: KernelEvents) -> None:
        if events.any_concern_us():
            self._kernel_changed.set()

    async def _wait_for_interface(self, netlink: AsyncIPRoute) -> tuple[int, Interface]:
        while True:
            try:
                found = await find_interface(netlink, self._config.interface, self._config.mesh)
            except NotReady as reason:
                if str(reason) != self._waiting_because:
                    log.warning("waiting: %s", reason)
                self._waiting_because = str(reason)
                await self._wait_for_kernel_change()
            else:
                self._waiting_because = ""
                return found

    async def _wait_for_kernel_change(self) -> None:
        await self._kernel_changed.wait()
        await asyncio.sleep(SETTLE_S)
        self._kernel_changed.clear()

    async def _route_over(self, netlink: AsyncIPRoute, index: int, interface: Interface) -> None:
        """Route until the interface is replaced or renumbered."""
        config, sysctls = self._config, Sysctls()
        kernel = KernelTables(netlink, index, interface.mesh)
        with closing(RadioSocket(interface.name, config.port)) as radio:
            await kernel.inherit()
            node = Node(
                interface,
                self._keyring.keys,
                self._protocol,
                self._policy,
                self._tracker,
                config.routing,
                SystemRandom(),
                self._loop.time(),
            )
            self._driver = Driver(node, radio, kernel)
            self._loop.call_later(INHERITED_ROUTES_LIFE_S, kernel.purge_inherited)
            log.info("routing as %s on %s", IPv4Address(interface.address), interface.name)
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(kernel.run())
                    tasks.create_task(self._driver.run())
                    tasks.create_task(
                        poll_stations(
                            config.station_counters, interface.name, self._driver.on_counters
                        )
                    )
                    while await self._wait_for_interface(netlink) == (index, interface):
                        sysctls.apply(interface.name)
                        await kernel.repair()
                        await self._wait_for_kernel_change()
                    raise _InterfaceChanged
            except* _InterfaceChanged:
                log.info("%s has changed: starting over", interface.name)
            finally:
                self._driver = None
                await kernel.clear()
                sysctls.restore()

    def _status(self, _: dict[str, Any]) -> dict[str, Any]:
        if self._driver is None or self._waiting_because:
            raise UserError(f"the daemon is not routing: {self._waiting_because}")
        now = self._loop.time()
        return describe_node(self._driver.node, now) | {
            "policy": self._config.policy,
            "autopilot": self._telemetry.describe(now) if self._endpoint else None,
        }


def _raise_first(error: BaseException | None) -> NoReturn:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    assert error
    raise error
