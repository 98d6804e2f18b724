"""`fanetd run`: the router, the services around it, and the signals that steer them."""

import asyncio
import gc
import importlib
import logging
import signal
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

from fanetd.autopilot.telemetry import Telemetry
from fanetd.config import Config
from fanetd.core.motion.geodesy import to_ecef
from fanetd.core.motion.tracker import Tracker
from fanetd.core.status import explain_route
from fanetd.errors import UserError
from fanetd.ground.desks import controllers_of
from fanetd.ground.root import RootLink
from fanetd.ground.uplink import Uplink
from fanetd.host.control_server import control_server
from fanetd.host.courier.office import Office
from fanetd.host.endpoint import Endpoint, parse_endpoint
from fanetd.host.mavlink import follow_autopilot
from fanetd.host.metrics import serve_metrics
from fanetd.host.router import Router
from fanetd.host.second_radio import SecondRadio
from fanetd.host.systemd import feed_watchdog, notify
from fanetd.inference.keeper import Keeper
from fanetd.inference.table_keeper import TableKeeper
from fanetd.keys import Keyring
from fanetd.recorder.recorder import Recorder

log = logging.getLogger(__name__)

RETRY_SERVICE_S = 10.0
READ_BATTERY_EVERY_S = 2.0

Service = Callable[[], Awaitable[None]]


class Daemon:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._keyring = Keyring(Path(config.key_file), config.state_folder)
        self._endpoint = parse_endpoint(config.mavlink) if config.mavlink else None
        self._tracker = Tracker()
        if config.position:
            self._tracker.stand_at(to_ecef(*config.position))
        self._telemetry = Telemetry(self._tracker, config.system_id)
        self._recorder = None
        if config.state_folder and config.recorder_mb:
            self._recorder = Recorder(config.state_folder, config.recorder_mb, self._tracker)
        self._router = Router(config, self._tracker, self._recorder)
        self._router.set_keys(self._keyring.keys)
        self._keyring.on_change = lambda: self._router.set_keys(self._keyring.keys)
        self._keeper = None
        if kind := self._router.stack.model_kind:
            self._keeper = Keeper(kind, config.model, config.state_folder, self._router.set_model)
        self._table = None
        if self._router.stack.has_table:
            self._table = TableKeeper(config.model, config.state_folder)
            self._router.table = self._table.entries
        self._uplink = config.mqtt and Uplink(
            config.mqtt, self._keyring, self._keeper, self._tracker, self._status_if_routing
        )
        self._root_link = None
        settings = config.core_settings
        if settings.ground and controllers_of(self._router.stack, settings):
            self._root_link = RootLink(config.mqtt, self._keyring, self._router)
        self._office = settings.courier and Office(
            config, settings.courier, self._router.driver_if_any
        )
        self._second_radio = None
        if settings.ring and settings.ring.interface and not config.observe_only:
            self._second_radio = SecondRadio(config, self._router)
        self._failures: dict[str, str] = {}

    async def run(self) -> None:
        """Only a stop for good takes the routes away. A restart or a crash leaves them."""
        self._loop = asyncio.get_running_loop()
        self._stops_for_good: asyncio.Future[bool] = self._loop.create_future()
        self._handle_signals()
        commands = {"status": lambda _: self._status(), "why": self._why}
        with closing(self._router), ExitStack() as afterwards:
            if self._recorder:
                afterwards.callback(self._recorder.close)
            if self._table:
                afterwards.callback(self._table.save)
            async with control_server(self._config.runtime_folder, commands):
                try:
                    await self._serve()
                except BaseExceptionGroup as errors:
                    raise _first_of(errors) from None
            if self._stops_for_good.result():
                await self._router.leave_host()

    async def _serve(self) -> None:
        async with asyncio.TaskGroup() as group:
            jobs = [self._router.run(), feed_watchdog(self._router.is_healthy)]
            jobs += [self._keep_running(*each) for each in self._services().items()]
            tasks = [group.create_task(job) for job in jobs]
            notify("READY=1")
            for_good = await self._stops_for_good
            notify("STOPPING=1")
            log.info("stopping" if for_good else "stopping for a restart: the routes stay")
            self._router.tell_neighbours(for_good)
            for task in tasks:
                task.cancel()

    def _handle_signals(self) -> None:
        handlers: dict[int, Callable[[], None]] = {
            signal.SIGTERM: partial(self._stop, for_good=True),
            signal.SIGINT: partial(self._stop, for_good=True),
            signal.SIGUSR2: partial(self._stop, for_good=False),
            signal.SIGHUP: self._reload_keys,
        }
        for number, handler in handlers.items():
            self._loop.add_signal_handler(number, handler)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, handlers)

    def _stop(self, for_good: bool) -> None:
        if not self._stops_for_good.done():
            self._stops_for_good.set_result(for_good)

    def _reload_keys(self) -> None:
        try:
            self._keyring.reload()
            log.info("holding %d swarm keys", len(self._keyring.keys))
        except UserError as error:
            log.warning("keeping the old keys: %s", error)

    def _services(self) -> dict[str, Service]:
        config, status = self._config, self._status_if_routing
        services: dict[str, Service] = {}
        if self._endpoint:
            services["the autopilot link"] = partial(self._follow_autopilot, self._endpoint)
            services["the battery gauge"] = self._read_battery
        if config.metrics:
            services["the metrics server"] = partial(serve_metrics, config.metrics, status)
        if self._keeper:
            services["the model"] = self._keeper.run
        if self._table:
            services["saving the Q-table"] = self._table.run
        if self._uplink:
            services["the ground link"] = self._uplink.run
        if self._root_link:
            services["the link to the controllers"] = self._root_link.run
        if self._office:
            services["the courier"] = self._office.run
        if self._second_radio:
            services["the ring's radio"] = self._second_radio.run
        return services

    async def _keep_running(self, name: str, service: Service) -> None:
        """Routing needs none of the services, so none may end it."""
        await asyncio.sleep(0.1)  # the first hello need not wait for their imports
        while True:
            try:
                return await service()
            except Exception as error:
                self._failures[name] = f"{name} has failed, and will be tried again: {error}"
                log.error("%s", self._failures[name], exc_info=not isinstance(error, UserError))
            await asyncio.sleep(RETRY_SERVICE_S)
            del self._failures[name]

    async def _follow_autopilot(self, endpoint: Endpoint) -> None:
        await asyncio.to_thread(importlib.import_module, "filterpy.kalman")
        gc.freeze()  # a full collection would otherwise walk all of scipy, and delay a hello
        await follow_autopilot(endpoint, self._telemetry)

    async def _read_battery(self) -> None:
        while True:
            await asyncio.sleep(READ_BATTERY_EVERY_S)
            self._router.note_battery(self._telemetry.battery)

    def _status(self) -> dict[str, Any]:
        now = self._loop.time()
        status = self._router.describe(now)
        status["autopilot"] = self._telemetry.describe(now) if self._endpoint else None
        status["model"] = self._keeper and self._keeper.describe()
        status["broker"] = self._uplink and self._uplink.describe()
        status["warnings"] += self._warnings()
        return status

    def _warnings(self) -> list[str]:
        parts = (
            *(self._keeper, self._table, self._recorder),
            *(self._office, self._root_link, self._second_radio),
        )
        warnings = [text for part in parts if part for text in part.warnings()]
        return [*warnings, *self._failures.values()]

    def _status_if_routing(self) -> dict[str, Any] | None:
        try:
            return self._status()
        except UserError:
            return None

    def _why(self, request: dict[str, Any]) -> dict[str, Any]:
        node = self._router.driver().node
        try:
            address = IPv4Address(str(request.get("address")))
        except ValueError as error:
            raise UserError(f"that is no IPv4 address: {error}") from None
        if int(address) == node.address:
            raise UserError(f"{address} is this node")
        if address not in node.interface.mesh:
            raise UserError(
                f"{address} is outside the mesh {node.interface.mesh}. "
                "For an announced prefix, ask about the node that announces it"
            )
        return explain_route(node, int(address), self._loop.time())


def _first_of(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
