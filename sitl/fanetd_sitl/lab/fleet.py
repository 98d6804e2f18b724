"""The drones' autopilots. Each talks to its daemon, and to the ground station if there is one."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from fanetd_sitl.autopilots.builtin import BuiltinAutopilot
from fanetd_sitl.lab.configuration import MAVLINK_PORT
from fanetd_sitl.lab.ground_station import ground_address
from fanetd_sitl.lab.messages import Order, Progress
from fanetd_sitl.lab.udp import LOOPBACK, UdpPort
from fanetd_sitl.scoring.result import Result
from fanetd_sitl.world.motion import Flight, plan_flights
from fanetd_sitl.world.world import Snapshot, World


class Fleet(ABC):
    live_flights: list[Flight] | None
    """One per node, if the world may not be computed ahead."""

    @abstractmethod
    async def prepare(self, world: World, tell: Callable[[Progress], None]) -> None:
        """Return once every drone is where the flight begins."""

    @abstractmethod
    def tick(self, snapshot: Snapshot) -> None:
        """The first tick starts the missions."""

    def set_batteries(self, levels: list[float]) -> None:
        """A real autopilot measures its own."""
        return

    @abstractmethod
    async def set_gps(self, drone: int, working: bool) -> None: ...

    @abstractmethod
    async def reboot(self, drone: int) -> None: ...

    @abstractmethod
    def report(self, result: Result) -> None:
        """Name the autopilot, and add what went wrong with it."""


def daemon_port(drone: int) -> UdpPort:
    return UdpPort(drone, (LOOPBACK, 0), (LOOPBACK, MAVLINK_PORT))


def ground_port(order: Order, drone: int) -> UdpPort:
    return UdpPort(drone, ("", 0), ground_address(order.scenario))


class BuiltinFleet(Fleet):
    def __init__(self, order: Order) -> None:
        self._order = order
        # Only a live world notices a new fault at once.
        self.live_flights = (
            plan_flights(order.scenario, order.seed) if order.takes_commands else None
        )

    async def prepare(self, world: World, tell: Callable[[Progress], None]) -> None:
        drones = range(self._order.scenario.drones)
        self._autopilots = [BuiltinAutopilot(world, drone) for drone in drones]
        self._ports = [self._connect(drone) for drone in drones]

    def _connect(self, drone: int) -> list[UdpPort]:
        def answering(port: UdpPort) -> UdpPort:
            port.on_data = lambda data: port.send(self._autopilots[drone].receive(data))
            return port

        ports = [daemon_port(drone)]
        if self._order.ground_station:
            ports.append(ground_port(self._order, drone))
        return [*map(answering, ports)]

    def tick(self, snapshot: Snapshot) -> None:
        for autopilot, ports in zip(self._autopilots, self._ports, strict=True):
            telemetry = autopilot.tick(snapshot)
            for port in ports:
                port.send(telemetry)

    def set_batteries(self, levels: list[float]) -> None:
        for autopilot, level in zip(self._autopilots, levels, strict=True):
            autopilot.battery = level

    async def set_gps(self, drone: int, working: bool) -> None:
        self._autopilots[drone].set_gps(working)

    async def reboot(self, drone: int) -> None:
        self._autopilots[drone].reboot()

    def report(self, result: Result) -> None:
        result.autopilot = "builtin"
