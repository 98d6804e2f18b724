"""A swarm that moves in steps, as in the vertical routing paper: one step for each plan."""

import numpy as np

from fanetd.core.protocols.vertical.survey import (
    EPOCH_S,
    LONGEST_EXPIRY_S,
    Links,
    Survey,
    Values,
)
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.world.energy import flight_power
from fanetd_sitl.world.planes import plane_numbers
from fanetd_sitl.world.seeds import array_stream


class SteppedSwarm:
    """It takes the planes, area and energy from a scenario. Every plane needs a `range_m`."""

    def __init__(self, scenario: Scenario, drones: int, seed: int) -> None:
        self._rng = rng = array_stream(seed, "stepped swarm")
        self.energy = energy = scenario.energy
        self.time = 0.0
        self._plane = np.array(plane_numbers(scenario.planes, drones))
        planes = [scenario.planes[number] for number in self._plane]
        self._low = np.array([(0, 0, min(plane.height_m)) for plane in planes])
        self._high = np.array([(*scenario.area_m[:2], max(plane.height_m)) for plane in planes])
        self._range = np.array([plane.range_m for plane in planes], np.float32)
        self._speed = np.array([rng.uniform(*plane.speed) for plane in planes], np.float32)
        self._position = rng.uniform(self._low, self._high)
        self._capacity_j = energy.battery_wh * 3600
        self.joules = rng.uniform(min(energy.charge), max(energy.charge), drones) * self._capacity_j
        self._turn()

    def step(self) -> None:
        watts = flight_power(self._velocity, self.energy.hover_w) + self.energy.listen_w
        self.joules -= watts * EPOCH_S
        span = np.maximum(self._high - self._low, 1e-9)
        travelled = (self._position + self._velocity * EPOCH_S - self._low) % (2 * span)
        self._position = self._high - np.abs(travelled - span)  # reflected at the walls
        self.time += EPOCH_S
        self._turn()

    def _turn(self) -> None:
        heading = self._rng.standard_normal((len(self._speed), 3))
        self._velocity = heading * (self._speed / np.linalg.norm(heading, axis=1))[:, None]

    def survey(self) -> Survey:
        """Of the drones that have energy left."""
        ids = np.flatnonzero(self.joules > 0)
        position = (self._position[ids] - self._high.max(0) / 2).astype(np.float32)
        return Survey(
            time=self.time,
            ids=ids,
            plane=self._plane[ids],
            energy=(self.joules[ids] / self._capacity_j).astype(np.float32),
            speed=self._speed[ids],
            queue=np.zeros(len(ids), np.float32),
            position=position,
            links=find_links(position, self._velocity[ids].astype(np.float32), self._range[ids]),
        )


def find_links(position: Values, velocity: Values, ranges: Values) -> Links:
    """Between nodes within the shorter of their ranges, each with the time until they are not."""
    norms = (position**2).sum(1)
    in_range = norms - 2 * position @ position.T <= (ranges**2 - norms)[:, None]
    a, b = np.divmod(np.flatnonzero(in_range & in_range.T), len(position))
    a, b = a[a < b], b[a < b]
    apart, closing = (each.take(a, 0) - each.take(b, 0) for each in (position, velocity))
    squared, along = np.einsum("lk,lk->l", apart, apart), np.einsum("lk,lk->l", apart, closing)
    pace = np.einsum("lk,lk->l", closing, closing)
    # `link_expiry` of the core, for many links at once.
    inside = np.maximum(np.minimum(ranges[a], ranges[b]) ** 2 - squared, 0)
    expiry = np.full(len(a), LONGEST_EXPIRY_S, np.float32)
    np.divide(np.sqrt(along**2 + pace * inside) - along, pace, out=expiry, where=pace > 1e-6)
    success = np.ones(len(a), np.float32)
    return Links(a, b, success, expiry.clip(0, LONGEST_EXPIRY_S), np.sqrt(squared))
