"""A flight in real time: frames from real kernels cross the emulated medium."""

import asyncio
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec

from fanetd_sitl.lab.configuration import COUNTERS_FILE, runs_station
from fanetd_sitl.lab.copter_fleet import CopterFleet
from fanetd_sitl.lab.ethernet import read_frame
from fanetd_sitl.lab.fleet import BuiltinFleet
from fanetd_sitl.lab.ground_station import GroundBridge
from fanetd_sitl.lab.live_map import LiveMap
from fanetd_sitl.lab.messages import Flying, Landed, Order, Progress, Starting
from fanetd_sitl.lab.network import build_network, node_folder
from fanetd_sitl.lab.pcap import Capture
from fanetd_sitl.lab.routing import mean_costs, start_routers
from fanetd_sitl.lab.second_radio import SecondRadios
from fanetd_sitl.lab.traffic import CarriedTraffic, TestTraffic
from fanetd_sitl.scenarios.routing import routing_for
from fanetd_sitl.scoring.labels import Labels
from fanetd_sitl.scoring.scorer import Packet
from fanetd_sitl.trial import Trial
from fanetd_sitl.world.medium import Frame
from fanetd_sitl.world.motion import TICK_S
from fanetd_sitl.world.world import Snapshot

LATE_S = 0.02
MOST_LATE_SHARE = 0.02
TICKS_PER_REPORT = 5


class LabFlight(Trial):
    def __init__(self, order: Order, tell: Callable[[Progress], None]) -> None:
        self.fleet = (
            CopterFleet(order, order.arducopter) if order.arducopter else BuiltinFleet(order)
        )
        super().__init__(order.scenario, order.seed, order.record, self.fleet.live_flights)
        self._order = order
        self._tell = tell
        self._capture = Capture(Path(order.pcap)) if order.pcap else None
        self._map = LiveMap(order) if runs_station(order) else None
        self._timer: asyncio.TimerHandle | None = None
        self._wake_at = inf
        self._late_ticks = 0
        self._cpu_before = 0.0

    async def fly(self, host_sockets: list[socket.socket]) -> Landed:
        scenario, is_fanetd = self.scenario, self._order.router.is_fanetd
        self._loop = asyncio.get_running_loop()
        self._over: asyncio.Future[None] = self._loop.create_future()
        self._loop.set_exception_handler(self._on_callback_error)
        self._tell(Starting("Building the network", 0, scenario.nodes))
        # fanetd sets its own sysctls, and the lab should notice if it does not.
        self._ports = build_network(scenario.nodes, prepare_for_routing=not is_fanetd)
        second_radios = None
        if self.beams and scenario.routing.ring:
            second_radios = SecondRadios(scenario.nodes, scenario.routing.ring, self.beams)
        await self.fleet.prepare(self.world, self._tell)
        self.routers = await start_routers(self._order, self._ports, self._tell)
        if self._map:
            self._tell(Starting("Starting the ground station", 0, 1))
            await self._map.start(host_sockets.pop() if self._order.map_port else None)
        if host_sockets:
            GroundBridge(scenario, host_sockets)
        self._traffic = self._open_traffic()
        for node, port in enumerate(self._ports):
            with suppress(BlockingIOError):
                while port.recv(1):  # what was said before the flight
                    pass
            self._loop.add_reader(port, self._on_frame, node)

        self.agenda.at(scenario.scored_from_s, self._note_cpu, None)
        self.agenda.at(self.end, self._touch_down, None)
        self._take_off = time.monotonic()
        self._catch_up()
        if second_radios:
            second_radios.switch_on(self._traffic, self.clock)
        await self._over
        return self._landed()

    def _open_traffic(self) -> TestTraffic | CarriedTraffic:
        scenario, courier = self.scenario, routing_for(self.scenario).courier
        labels = Labels(scenario.traffic.packet_bytes, self.scorer.settle_after_s)
        if courier and scenario.carried_for_s and self._order.router.is_fanetd:
            return CarriedTraffic(scenario.drones, courier, labels, self.clock)
        return TestTraffic(scenario.nodes, labels, self.clock)

    def _on_callback_error(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if "exception" in context and not self._over.done():
            self._over.set_exception(context["exception"])

    def land_early(self) -> None:
        """End the flight now, or once a second of it has been scored."""
        seconds = round(max(self.clock() + TICK_S, self.scenario.scored_from_s + 1), 1)
        # It must be over before its planned length, when the meters would be read again.
        if seconds + self.end - self.seconds < self.seconds - 1:
            self.cut_short(seconds)
            self.agenda.at(self.end, self._touch_down, None)

    def _touch_down(self, _: None, now: float) -> None:
        if not self._over.done():
            self._over.set_result(None)

    def after_next_tick(self, action: Callable[[], None]) -> None:
        self.agenda.at(self.clock() + TICK_S, lambda action, _: action(), action)

    def clock(self) -> float:
        return time.monotonic() - self._take_off

    def _catch_up(self) -> None:
        self.agenda.run_until(self.clock())
        if (wake_at := self.agenda.next_time()) != self._wake_at:
            if self._timer:
                self._timer.cancel()
            self._wake_at = wake_at
            self._timer = self._loop.call_at(self._take_off + wake_at, self._on_timer)

    def _on_timer(self) -> None:
        self._timer, self._wake_at = None, inf
        self._catch_up()

    def _on_frame(self, node: int) -> None:
        try:
            data = self._ports[node].recv(2048)
        except OSError:
            return
        if self._capture:
            self._capture.add(data)
        if frame := read_frame(node, self.scenario.nodes, data):
            if not frame.is_control and (packet := self._traffic.packet_in(data)):
                packet.fate = "queue"
            self.agenda.at(self.clock(), self.medium.send, frame)
            self._catch_up()

    def _originate(self, packet: Packet, now: float) -> None:
        self._traffic.send(packet)

    def _deliver(self, receiver: int, frame: Frame, now: float) -> None:
        if not frame.is_control and (packet := self._traffic.packet_in(frame.payload)):
            packet.path.append(receiver)
            if receiver != packet.flow.sink:
                self.relays.add(receiver)
            packet.fate = "no_route"  # unless the kernel sends it on
        with suppress(OSError):  # the node's interface may be down
            self._ports[receiver].send(frame.payload)

    def _finished(self, frame: Frame, fate: str, now: float) -> None:
        if not frame.arrived and (packet := self._traffic.packet_in(frame.payload)):
            packet.fate = fate

    def _on_drained(self, emptied: list[int], now: float) -> None:
        self.fleet.set_batteries(self.batteries.levels)

    def _sense(self, snapshot: Snapshot, now: float) -> None:
        self._late_ticks += self.clock() - now > LATE_S
        self.fleet.tick(snapshot)
        if self.scenario.radio.station_counters:
            for node in range(self.scenario.nodes):
                partial = node_folder(node) / f".{COUNTERS_FILE}"
                partial.write_bytes(msgspec.json.encode(self.station_counters(node)))
                partial.replace(node_folder(node) / COUNTERS_FILE)
        if snapshot.tick % TICKS_PER_REPORT == 0:
            total = self.scorer.total
            self._tell(Flying(now, total.generated, total.delivered, total.deliverable))

    def _note_cpu(self, _: None, now: float) -> None:
        self._cpu_before = fmean(router.cpu_s() for router in self.routers)

    def _landed(self) -> Landed:
        result = self._result("lab", str(self._order.router))
        result.cpu_s = time.process_time()
        result.late_share = self._late_ticks / (self.snapshot.tick + 1)
        result.kept_real_time = result.late_share <= MOST_LATE_SHARE
        scored_s = self.end - self.scenario.scored_from_s
        result.daemon = mean_costs(self.routers, self._cpu_before, scored_s)
        result.warnings = [failure for router in self.routers if (failure := router.failure())]
        result.warnings += self._map.failures() if self._map else []
        if not result.kept_real_time:
            result.warnings.append(
                f"this machine did not keep real time: {result.late_share:.0%} of ticks were over "
                f"{LATE_S * 1000:.0f} ms late, so the scores may be worse than the router is"
            )
        self.fleet.report(result)
        return Landed(result, self.recording)
