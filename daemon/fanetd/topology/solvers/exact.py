"""The proven best ring, by HiGHS: two links at each drone, and a cut against each subtour.

The relaxation is solved first. Often it is already a ring; if not, its reduced costs and a ring
from the local search rule out nearly every link before the slow integer search starts.
"""

from math import inf
from time import monotonic

import highspy
import numpy as np

from fanetd.errors import UserError
from fanetd.topology.rings import Array, Ring, groups, total
from fanetd.topology.solvers.local import local_search

SCALED_TOTAL = 1e5  # HiGHS's tolerances are absolute, and costs are near 1e-6
USED = 1e-6
OPTIONS: dict[str, float | str] = {
    "output_flag": False,
    "threads": 1,
    "mip_rel_gap": 0.0,
    "presolve": "off",
}


class OutOfTime(UserError):
    def __init__(self) -> None:
        super().__init__("`exact` has run out of time: give more --seconds, or --solver local")


def exact(costs: Array, until: float = inf) -> Ring:
    """If there is no ring, the one returned has a missing link. `until` is a monotonic time."""
    known = local_search(costs, kicks_per_drone=0)
    known_total = total(costs, known)
    allowed = np.isfinite(costs) & (costs < known_total)
    if allowed.sum(1).min() < 2:
        return known
    scale = SCALED_TOTAL / (known_total if known_total < inf else costs[allowed].max())
    program = _Program(np.where(allowed, costs * scale, inf), until)
    if not program.solve_until_connected():
        return known
    if not program.is_whole:
        known = local_search(costs, kicks_per_drone=len(costs) / 200)
        program.rule_out_links_above(total(costs, known) * scale)
        program.make_whole()
        if not program.solve_until_connected():
            return known
    return min(known, program.ring(), key=lambda ring: total(costs, ring))


class _Program:
    def __init__(self, costs: Array, until: float) -> None:
        self._drones = len(costs)
        self._ends = np.argwhere(np.triu(np.isfinite(costs)))
        self._use = np.zeros(len(self._ends))
        self._highs = highs = highspy.Highs()  # type: ignore[no-untyped-call]
        for name, value in OPTIONS.items():
            highs.setOptionValue(name, value)
        self._until = until
        count, twos = len(self._ends), np.full(self._drones, 2.0)
        highs.addRows(self._drones, twos, twos, 0, [], [], [])
        highs.addCols(
            count,
            costs[tuple(self._ends.T)],
            np.zeros(count),
            np.ones(count),
            2 * count,
            np.arange(0, 2 * count, 2),
            self._ends.ravel(),
            np.ones(2 * count),
        )

    @property
    def is_whole(self) -> bool:
        return bool(np.abs(self._use - self._use.round()).max() < USED)

    def solve_until_connected(self) -> bool:
        """False if nothing satisfies the constraints."""
        while self._solve():
            subtours = self._subtours()
            if not subtours:
                return True
            for subtour in subtours:
                inside = np.flatnonzero(np.isin(self._ends, subtour).all(1))
                self._highs.addRow(
                    -inf, len(subtour) - 1, len(inside), inside, np.ones(len(inside))
                )
        return False

    def rule_out_links_above(self, known_total: float) -> None:
        slack = known_total - self._highs.getObjectiveValue() + USED * SCALED_TOTAL
        too_dear = (np.array(self._highs.getSolution().col_dual) > slack).nonzero()[0]
        self._highs.deleteCols(len(too_dear), too_dear)
        self._ends = np.delete(self._ends, too_dear, 0)

    def make_whole(self) -> None:
        count = len(self._ends)
        self._highs.changeColsIntegrality(count, np.arange(count), np.ones(count, np.uint8))

    def ring(self) -> Ring:
        linked, ring = self._matrix() > 0.5, [0]
        for _ in range(self._drones - 1):
            linked[:, ring[-1]] = False
            ring.append(int(linked[ring[-1]].argmax()))
        return ring

    def _solve(self) -> bool:
        if (seconds := self._until - monotonic()) <= 0:
            raise OutOfTime
        self._highs.setOptionValue("time_limit", seconds)
        self._highs.run()
        status = self._highs.getModelStatus()
        if status == highspy.HighsModelStatus.kInfeasible:
            return False
        if status != highspy.HighsModelStatus.kOptimal:
            raise OutOfTime
        self._use = np.array(self._highs.getSolution().col_value)
        return True

    def _matrix(self) -> Array:
        use = np.zeros((self._drones, self._drones))
        use[tuple(self._ends.T)] = self._use
        return use + use.T

    def _subtours(self) -> list[list[int]]:
        """Sets of drones that less than two links join to the rest."""
        use = self._matrix()
        if len(apart := groups(use > USED)) > 1:
            return apart[1:]
        return [] if self.is_whole else _thin_cuts(use)


def _thin_cuts(use: Array) -> list[list[int]]:
    """By Stoer and Wagner's phases, each of which finds one cut and merges two drones."""
    members, cuts = [[drone] for drone in range(len(use))], []
    while len(members) > 2:
        pull, previous, last = use[0].copy(), 0, 0
        for _ in range(len(members) - 1):
            pull[last] = -inf
            previous, last = last, int(pull.argmax())
            pull += use[last]
        if pull[last] < 2 - 1e-3:
            cuts.append(members[last])
        members[previous] = members[previous] + members[last]
        del members[last]
        use[previous] += use[last]
        use[:, previous] += use[:, last]
        use[previous, previous] = 0
        use = np.delete(np.delete(use, last, 0), last, 1)
    return cuts
