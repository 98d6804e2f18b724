"""Chained Lin-Kernighan: improve a ring until no move helps, kick it, and keep what is better.

A move opens the ring into a path, and then again and again links the path's free end to a drone
within it and reverses the stretch between them. Lists do that in C, so no compiler is needed.
The work is counted in kicks, not in seconds, so the same costs always give the same ring.
"""

from random import Random

import numpy as np

from fanetd.topology.rings import Array, Ring, total, without_gaps
from fanetd.topology.solvers.baselines import nearest_neighbour, nearest_with_two_opt
from fanetd.topology.solvers.tolls import detours, find_tolls, with_tolls

CANDIDATES = 7
BREADTH = (3, 2, 1, 1, 1, 1, 1, 1, 1, 1)  # how many links are tried at each depth of a move
KICKS_PER_DRONE = 1.5
KICK_SPAN = 50
PRECISION = 1e-10


def local_search(costs: Array) -> Ring:
    if len(costs) < 5:
        return nearest_with_two_opt(costs)  # every other ring is one reversal away
    costs = without_gaps(costs)
    ring = _Search(costs).improve(nearest_neighbour(costs), list(range(len(costs))))
    tolls, bound = find_tolls(costs, total(costs, ring))
    return search_from(ring, costs, tolls, bound, round(KICKS_PER_DRONE * len(costs)))


def search_from(ring: Ring, costs: Array, tolls: Array, bound: float, kicks: int) -> Ring:
    """`costs` must be finite. It stops early on reaching `bound`, which no ring can beat."""
    search, rng = _Search(with_tolls(costs, tolls)), Random(0)
    ring = search.improve(ring, list(range(len(costs))))
    least = total(costs, ring)
    for _ in range(kicks):
        if least <= bound * (1 + PRECISION):
            break
        tried = search.improve(*_kick(ring, rng))
        if (cost := total(costs, tried)) < least:
            ring, least = tried, cost
    return ring


def _kick(ring: Ring, rng: Random) -> tuple[Ring, list[int]]:
    """A double bridge, which no one move undoes, and the drones whose links it changed."""
    start = rng.randrange(len(ring))
    ring = ring[start:] + ring[:start]
    a, b, c = sorted(rng.sample(range(1, min(len(ring), KICK_SPAN)), 3))
    changed = [ring[cut - side] for cut in (0, a, b, c) for side in (0, 1)]
    return ring[b:c] + ring[a:b] + ring[:a] + ring[c:], changed


class _Search:
    def __init__(self, costs: Array) -> None:
        self._costs: list[list[float]] = costs.tolist()
        likeliest = np.lexsort((costs, detours(costs)))[:, : min(CANDIDATES, len(costs) - 1)]
        self._candidates: list[list[int]] = [
            sorted(others, key=row.__getitem__)
            for others, row in zip(likeliest.tolist(), self._costs, strict=True)
        ]
        self._rounding = float(np.abs(costs).max()) * 1e-14

    def improve(self, ring: Ring, suspects: list[int]) -> Ring:
        """Looks for moves at the suspects, and at every drone whose links a move changes."""
        waiting = dict.fromkeys(suspects)
        while waiting:
            drone = waiting.popitem()[0]
            at = ring.index(drone)
            forwards = ring[at + 1 :] + ring[: at + 1]
            for path in (forwards, [*forwards[-2::-1], drone]):
                changed = [path[0], drone]
                if better := self._extend(path, self._costs[drone][path[0]], 0, changed):
                    ring = better
                    waiting.update(dict.fromkeys(changed))
                    break
        return ring

    def _extend(self, path: Ring, gain: float, depth: int, changed: list[int]) -> Ring | None:
        """A cheaper ring, if `path`, which has saved `gain` so far, leads to one."""
        costs, end, steps = self._costs, path[-1], []
        for joined in self._candidates[end]:
            left = gain - costs[end][joined]
            if left <= 0:
                break
            at = path.index(joined)
            freed = path[at + 1]
            if freed != end and not (joined in changed and freed in changed):
                steps.append((left + costs[joined][freed], at, joined, freed))
        steps.sort(reverse=True)
        for saved, at, joined, freed in steps[: BREADTH[depth]]:
            turned = path[: at + 1] + path[:at:-1]
            changed += joined, freed
            if saved - costs[freed][path[0]] > self._rounding:
                return turned
            if depth + 1 < len(BREADTH) and (
                ring := self._extend(turned, saved, depth + 1, changed)
            ):
                return ring
            del changed[-2:]
        return None
