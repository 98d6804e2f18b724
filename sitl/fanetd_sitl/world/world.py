"""The state of a flight, tick by tick, computed a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, islice, repeat

import numpy as np

from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.world.channel import Array, Channel, Zones
from fanetd_sitl.world.energy import flight_power
from fanetd_sitl.world.motion import TICK_S, Flight, plan_flights
from fanetd_sitl.world.paths import best_delivery
from fanetd_sitl.world.seeds import scalar_stream
from fanetd_sitl.world.sensors import GpsReceivers

# Large enough to spread numpy's overhead, small enough not to make the lab late.
LINKS_PER_BATCH = 10_000
MOST_TICKS_PER_BATCH = 50


@dataclass(slots=True)
class Snapshot:
    tick: int
    states: Array
    """Per node, its true position, velocity and waypoint."""
    measured: Array
    """Per node, the position and velocity that its GPS reports."""
    power: Array
    delivery: Array
    bounds: list[float]
    """Per flow, the delivery on the best path."""
    flight_energy_j: Array
    zones: Zones | None


class World:
    def __init__(self, scenario: Scenario, seed: int, live: list[Flight] | None = None) -> None:
        """`live` flights are read one tick at a time, so they can follow real autopilots."""
        self.scenario = scenario
        self.seed = seed
        self.flows = _choose_flows(scenario, seed)
        self.channel = Channel(scenario, seed)
        self.gps = GpsReceivers(scenario, seed)
        self._flights = live or plan_flights(scenario, seed)
        fitting = LINKS_PER_BATCH // scenario.nodes**2
        self._batch = 1 if live else max(1, min(MOST_TICKS_PER_BATCH, fitting))

    def snapshots(self) -> Iterator[Snapshot]:
        scenario, ticks = self.scenario, self._batch
        sources, sinks = np.array(self.flows, int).reshape(-1, 2).T
        energy = np.zeros((1, scenario.nodes))
        for first in count(0, ticks):
            flown = chain.from_iterable(islice(flight, ticks) for flight in self._flights)
            states = np.fromiter(chain.from_iterable(flown), float).reshape(-1, ticks, 9)
            states = states.transpose(1, 0, 2)
            positions, velocities = states[:, :, :3], states[:, :, 3:6]
            # A tick's links are those of its midpoint.
            midway = positions + velocities * TICK_S / 2
            power = np.ascontiguousarray(self.channel.power(first, midway, velocities))
            zones = self.channel.zones(midway)
            delivery = self.channel.delivery(power, zones, scenario.traffic.packet_bytes)
            bounds = best_delivery(delivery)[:, sources, sinks].tolist()
            watts = flight_power(velocities, scenario.energy.hover_w)
            watts[:, scenario.drones :] = 0
            energy = energy[-1] + watts.cumsum(0) * TICK_S
            measured = self.gps.measure(states)
            parts = states, measured, power, delivery, bounds, energy
            yield from map(Snapshot, count(first), *parts, repeat(None) if zones is None else zones)

    def silence(self, snapshot: Snapshot, nodes: list[int]) -> None:
        """Take these nodes' radios out of a tick, and so out of its bound."""
        for links in snapshot.power, snapshot.delivery:
            links[nodes] = links[:, nodes] = 0
        best = best_delivery(snapshot.delivery[None])[0]
        snapshot.bounds = [best.item(*flow) for flow in self.flows]


def _choose_flows(scenario: Scenario, seed: int) -> list[tuple[int, int]]:
    flows, nodes = scenario.traffic.flows, scenario.nodes
    if flows == "to-ground":
        return [(drone, scenario.drones) for drone in range(scenario.drones)]
    if flows == "random":
        rng = scalar_stream(seed, "flows")
        return [
            (drone, (drone + rng.randrange(1, nodes)) % nodes) for drone in range(scenario.drones)
        ]
    return flows
