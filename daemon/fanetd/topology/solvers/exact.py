"""The proven best ring, by HiGHS: two links at each drone, and a cut against each subtour.

The relaxation is solved first. Often it is already a ring. If not, it guides the local search to a
good ring, and the two rule out nearly every link before the slow integer search starts.
"""

from math import inf
from time import monotonic

import highspy
import numpy as np

from fanetd.errors import UserError
from fanetd.topology.rings import Array, Ring, groups, total, without_gaps
from fanetd.topology.solvers.baselines import nearest_neighbour, nearest_with_two_opt
from fanetd.topology.solvers.local import search_from

SCALED_TOTAL = 1e5  # HiGHS's tolerances are absolute, and costs are near 1e-6
USED = 1e-6
KICKS_PER_PAIR = 0.005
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
    known = nearest_with_two_opt(costs)
    known_total = total(costs, known)
    allowed = np.isfinite(costs) & (costs < known_total)
    if allowed.sum(1).min() < 2:
        return known
    scale = SCALED_TOTAL / (known_total if known_total < inf else costs[allowed].max())
    program = _Program(np.where(allowed, costs * scale, inf), until)
    if not program.solve_until_connected():
        return known
    if not program.is_whole:
        finite, tolls = without_gaps(costs), program.tolls() / scale
        kicks = round(KICKS_PER_PAIR * len(costs) ** 2)
        known = search_from(program.ring(), finite, tolls, program.bound() / scale, kicks)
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
                is_in = np.bincount(subtour, minlength=self._drones)
                inside = np.flatnonzero(is_in[self._ends].all(1))
                self._highs.addRow(
                    -inf, len(subtour) - 1, len(inside), inside, np.ones(len(inside))
                )
        return False

    def bound(self) -> float:
        return self._highs.getObjectiveValue()

    def tolls(self) -> Array:
        """The prices of the two-link constraints are Held and Karp's best tolls."""
        return -np.array(self._highs.getSolution().row_dual[: self._drones])

    def rule_out_links_above(self, known_total: float) -> None:
        slack = known_total - self.bound() + USED * SCALED_TOTAL
        too_dear = (np.array(self._highs.getSolution().col_dual) > slack).nonzero()[0]
        self._highs.deleteCols(len(too_dear), too_dear)
        self._ends = np.delete(self._ends, too_dear, 0)

    def make_whole(self) -> None:
        count = len(self._ends)
        self._highs.changeColsIntegrality(count, np.arange(count), np.ones(count, np.uint8))

    def ring(self) -> Ring:
        """Follows the links that are used most, so it is the solution if that is whole."""
        return nearest_neighbour(-self._matrix())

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
        # Shrinking each run of whole links to a point hides no subtour, and leaves few points.
        runs = groups(use > 1 - USED)
        belongs = np.array([np.bincount(run, minlength=self._drones) for run in runs], float)
        between = belongs @ use @ belongs.T
        np.fill_diagonal(between, 0)
        apart = groups(between > USED)
        cuts = apart[1:] or _thin_cuts(between)
        return [[drone for run in cut for drone in runs[run]] for cut in cuts]


def _thin_cuts(use: Array) -> list[list[int]]:
    """By Stoer and Wagner's phases, each of which finds one cut and merges two points."""
    members, cuts = [[point] for point in range(len(use))], []
    while len(members) > 1:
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
