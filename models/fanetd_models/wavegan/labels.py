"""Random swarms with their proven best rings, kept in a folder so that none is solved twice."""

import io
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from fanetd.errors import UserError
from fanetd.files import write_atomically
from fanetd.topology.channel import Channel
from fanetd.topology.rings import Array, Ring, distances
from fanetd.topology.solvers.exact import exact
from fanetd_sitl.cores import map_on_cores
from fanetd_sitl.world.scatter import scatter

FORMAT = 1
PER_FILE = 50

Example = tuple[Array, Ring]
"""Costs, and the best ring."""


def swarm_costs(drones: int, seed: int, number: int) -> Array:
    """The drones are in order of their bearing from the centre, which the critic relies on."""
    positions = scatter(drones, seed, number)
    east, north, _ = (positions - positions.mean(0)).T
    return Channel().costs(distances(positions[np.arctan2(east, north).argsort()]))


class Labels:
    def __init__(self, drones: int, seed: int, folder: Path) -> None:
        self._drones, self._seed, self._folder = drones, seed, folder
        self._rings: list[Ring] = []

    def __getitem__(self, number: int) -> Example:
        return swarm_costs(self._drones, self._seed, number), self._rings[number]

    def solve(self, count: int, jobs: int | None, on_progress: Callable[[int], None]) -> None:
        firsts = range(0, count, PER_FILE)
        wanted = [first for first in firsts if not self._path(first).exists()]
        work = partial(_solve_file, self._drones, self._seed)
        for done, (place, content) in enumerate(map_on_cores(work, wanted, jobs), 1):
            write_atomically(self._path(wanted[place]), content)
            on_progress(min(count, (len(firsts) - len(wanted) + done) * PER_FILE))
        self._rings = [ring for first in firsts for ring in self._read(first)][:count]

    def _read(self, first: int) -> list[Ring]:
        path = self._path(first)
        with suppress(OSError, ValueError, EOFError):
            rings = np.load(path)
            if np.array_equal(np.sort(rings), [range(self._drones)] * PER_FILE):
                return list(rings.tolist())
        raise UserError(f"{path} is damaged: delete it, and its swarms will be solved again")

    def _path(self, first: int) -> Path:
        return self._folder / f"rings-v{FORMAT}-{self._drones}-{self._seed}-{first}.npy"


def _solve_file(drones: int, seed: int, first: int) -> bytes:
    rings = [exact(swarm_costs(drones, seed, first + each)) for each in range(PER_FILE)]
    file = io.BytesIO()
    np.save(file, np.array(rings, np.int16))
    return file.getvalue()
