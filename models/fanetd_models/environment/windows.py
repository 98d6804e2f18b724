"""Labelled windows of signal and distance, from flights through the simulator's channels."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from fanetd.core.model import Rows
from fanetd.core.protocols.parrot.environment import READ_EVERY_S, SignalWindow
from fanetd.core.protocols.parrot.settings import ENVIRONMENTS, Environment
from fanetd_sitl.reproduce.ca_parrot.flights import paper_scenario
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.world.channel import Array
from fanetd_sitl.world.motion import TICK_S
from fanetd_sitl.world.seeds import array_stream, scalar_stream
from fanetd_sitl.world.world import Snapshot, World

FLIGHT_S = 30.0
READINGS_PER_WINDOW = 25
FRAMES_PER_READING = 3
FIRST_FLIGHT_SEED = 1_000_000  # far from the seeds that results are reported on


@dataclass(frozen=True)
class Windows:
    features: Rows
    labels: NDArray[np.intp]
    flights: NDArray[np.intp]
    """Windows of one flight are alike, so a fold must take all of them or none."""


def collect(flights: int, seed: int) -> Windows:
    """Each flight is flown through every environment."""
    rows, labels, numbers = [], [], []
    for flight in range(flights):
        flight_seed = FIRST_FLIGHT_SEED * (seed + 1) + flight
        for label, environment in enumerate(ENVIRONMENTS):
            found = _listen(_vary(environment, flight_seed), flight_seed)
            rows += found
            labels += [label] * len(found)
            numbers += [flight] * len(found)
    return Windows(np.vstack(rows), np.array(labels), np.array(numbers))


def _vary(environment: Environment, seed: int) -> Scenario:
    """Other swarms than the paper's too, so that the model learns the radio and not the swarm."""
    rng = scalar_stream(seed, "swarm")
    side, speed = rng.uniform(200, 700), rng.uniform(3, 25)
    motion = {"kind": "waypoints", "speed": speed}
    if rng.random() < 0.25:
        motion |= {"kind": "groups", "groups": 1, "radius_m": side / 3}
    area = [side, side, rng.uniform(60, 250)]
    return paper_scenario(environment, drones=rng.randint(4, 14), area_m=area, motion=motion)


def _listen(scenario: Scenario, seed: int) -> list[Rows]:
    rng, rows = array_stream(seed, "readings"), []
    windows = [SignalWindow() for _ in range(scenario.nodes)]
    ticks = round(FLIGHT_S / TICK_S), round(READ_EVERY_S / TICK_S)
    for reading, snapshot in enumerate(islice(World(scenario, seed).snapshots(), 0, *ticks), 1):
        power = _last_heard(snapshot, scenario.radio.nakagami_m, rng)
        senders, receivers = power.nonzero()
        signals = scenario.radio.sensitivity_dbm + 10 * np.log10(power[senders, receivers])
        # The distance is known a little later than the signal was measured.
        places = snapshot.measured[:, :3] + snapshot.measured[:, 3:] * rng.uniform(0, READ_EVERY_S)
        distances = np.linalg.norm(places[senders] - places[receivers], axis=1)
        for node, *pair in zip(*(a.tolist() for a in (receivers, signals, distances)), strict=True):
            windows[node].add(*pair)
        if reading % READINGS_PER_WINDOW == 0:
            rows += [row for window in windows if (row := window.features()) is not None]
    return rows


def _last_heard(snapshot: Snapshot, nakagami_m: float | None, rng: np.random.Generator) -> Array:
    """What a driver reports per link: the power of the last frame that was strong enough, or 0."""
    heard = np.zeros_like(snapshot.power)
    for _ in range(FRAMES_PER_READING):
        fade = rng.gamma(nakagami_m, 1 / nakagami_m, heard.shape) if nakagami_m else 1.0
        heard = np.where((power := snapshot.power * fade) >= 1, power, heard)
    return heard
