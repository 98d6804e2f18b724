"""One ArduCopter process in its drone's namespace: its links, and where it truly is."""

import signal
import time
from pathlib import Path

from msgspec.structs import replace

from fanetd.autopilot.items import ABOVE_HOME, ABOVE_TERRAIN, MissionItem
from fanetd.core.motion.state import Vector
from fanetd.errors import UserError
from fanetd_sitl.autopilots.ardupilot.pilot import Pilot
from fanetd_sitl.autopilots.ardupilot.program import (
    SERIAL_PORTS,
    ArduCopter,
    command_line,
    write_setup,
)
from fanetd_sitl.autopilots.ardupilot.vehicle import Vehicle
from fanetd_sitl.lab.fleet import daemon_port, ground_port
from fanetd_sitl.lab.messages import Order
from fanetd_sitl.lab.network import node_folder
from fanetd_sitl.lab.process import NodeProcess, open_log
from fanetd_sitl.lab.udp import LOOPBACK, UdpPort
from fanetd_sitl.world.frame import LocalFrame
from fanetd_sitl.world.missions import mission_for
from fanetd_sitl.world.motion import NO_TARGET, Flight, State

LONGEST_GUESS_S = 0.3


def _on_flat_ground(item: MissionItem) -> MissionItem:
    """There is no terrain data here, so terrain is level with home."""
    return replace(item, frame=ABOVE_HOME[0]) if item.frame in ABOVE_TERRAIN else item


class Copter:
    def __init__(self, order: Order, program: ArduCopter, drone: int) -> None:
        self.mission = mission_for(order.scenario, order.seed, drone)
        self._order = order
        self._program = program
        self._drone = drone
        self._frame = LocalFrame(order.scenario.origin)
        self._folder = node_folder(drone) / "arducopter"
        self._logs = Path(order.log_folder or node_folder(drone))
        self.process = NodeProcess("ArduCopter", drone, self._logs / f"arducopter{drone}.log")
        self._state: State = (*self.mission.start, 0.0, 0.0, 0.0, *NO_TARGET)
        self._forget_boot()

    def _forget_boot(self) -> None:
        self.vehicle = Vehicle(
            self._drone + 1,
            [*map(_on_flat_ground, self.mission.items)],
            lambda data: self._pilot_port.send(data),
        )
        self.pilot = Pilot(self.vehicle, self.process.title)
        self._clock_offset: float | None = None

    @property
    def start_height(self) -> float:
        return self._frame.to_geodetic(self.mission.start)[2] - self.mission.home[2]

    def install(self) -> None:
        write_setup(
            self._program, self._order.scenario, self._drone, self.mission.items, self._folder
        )
        self._pilot_port, self._companion_port, self._ground_port = (
            UdpPort(self._drone, (LOOPBACK, port)) for port in SERIAL_PORTS
        )
        self._pilot_port.on_data = lambda data: self.vehicle.receive(data)

    def power_on(self, speedup: int) -> None:
        """On the ground, below where it is."""
        latitude, longitude, _ = self._frame.to_geodetic(self._state[:3])
        home = latitude, longitude, self.mission.home[2]
        self.process.run(command_line(self._program, self._drone + 1, home, speedup), self._folder)

    async def power_off(self) -> None:
        await self.process.stop(signal.SIGKILL)
        self._forget_boot()

    def connect_daemon(self) -> None:
        daemon, tlog = daemon_port(self._drone), self._logs / f"node{self._drone}.tlog"
        log = open_log(tlog, "wb") if self._order.log_folder else None

        def forward(message: bytes) -> None:
            daemon.send(message)
            if log:
                log.write((time.time_ns() // 1000).to_bytes(8) + message)

        self._companion_port.on_data, daemon.on_data = forward, self._companion_port.send

    def connect_ground(self) -> None:
        ground = ground_port(self._order, self._drone)
        self._ground_port.on_data, ground.on_data = ground.send, self._ground_port.send

    def check_running(self) -> None:
        if failure := self.process.failure():
            words = self.vehicle.words()
            raise UserError(f"{failure}. It last said: {words}" if words else failure)

    def flight(self) -> Flight:
        """The simulation's true state, not the autopilot's estimate."""
        while True:
            if truth := self.vehicle.latest.get("SIM_STATE"):
                age = min(LONGEST_GUESS_S, time.monotonic() - self.vehicle.heard_at["SIM_STATE"])
                x, y, z = self._frame.from_geodetic(
                    truth.lat_int / 1e7, truth.lon_int / 1e7, truth.alt
                )
                place: Vector = x + truth.ve * age, y + truth.vn * age, z - truth.vd * age
                self._state = (*place, truth.ve, truth.vn, -truth.vd, *NO_TARGET)
            yield self._state

    def lag_s(self) -> float:
        """How far its clock has fallen behind real time since this was first asked."""
        if (heard_at := self.vehicle.heard_at.get("SYSTEM_TIME")) is None:
            return 0.0
        offset = heard_at - self.vehicle.uptime_s
        if self._clock_offset is None:
            self._clock_offset = offset
        return offset - self._clock_offset
