"""Trains a table for `qtable` to start from: it learns as in flight, but every node shares it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from fanetd.core.model import Entries
from fanetd.files import write_atomically
from fanetd.inference.tables import encode_table
from fanetd_models.next_hop.worlds import random_flight
from fanetd_sitl.sim.simulation import Simulation

FLIGHTS = 60
# So that an aircraft's own experience soon counts for as much as the simulator's.
VISITS_PASSED_ON = 200


def is_table(path: Path | None) -> bool:
    return bool(path and path.suffix.lower() == ".json")


def train(path: Path, seed: int, flights: int, on_progress: Callable[[int], None]) -> None:
    rng = np.random.default_rng(seed)
    shared: Entries = {}
    for done in range(flights):
        on_progress(done)
        scenario, flight_seed = random_flight(rng)
        flight = Simulation(scenario, policy="qtable", seed=flight_seed)
        for host in flight.hosts:
            host.node.table = shared
        flight.run()
    entries = {
        state: (round(value, 5), min(visits, VISITS_PASSED_ON))
        for state, (value, visits) in sorted(shared.items())
    }
    write_atomically(path, encode_table(entries, {"seed": seed, "flights": flights}))
