"""Finds a ring for either objective, with any solver."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from fanetd.core.ring.settings import Objective
from fanetd.topology.obstacles import Obstacle, find_obstacle
from fanetd.topology.rings import Array, Ring, along, canonical, worst

Solver = Callable[[Array], Ring]


def plan_ring(costs: Array, objective: Objective, solve: Solver) -> Ring | Obstacle:
    if obstacle := find_obstacle(np.isfinite(costs)):
        return obstacle
    if len(costs) <= 3:
        return list(range(len(costs)))
    ring = solve(costs)
    if len(gaps := np.isinf(along(costs, ring)).nonzero()[0]):
        ends = {ring[(gap + step) % len(ring)] for gap in gaps for step in (0, 1)}
        return Obstacle(sorted(ends), "the nearest thing to a ring has gaps at {}", is_proof=False)
    return canonical(_strengthen(costs, ring, solve) if objective == "bottleneck" else ring)


def largest_ring(costs: Array, objective: Objective, solve: Solver) -> Ring:
    """Leaves out the worst placed drones one by one, until the rest form a ring or a pair."""
    kept = list(range(len(costs)))
    while len(kept) > 1:
        among = costs[np.ix_(kept, kept)]
        found = plan_ring(among, objective, solve)
        if not isinstance(found, Obstacle):
            return [kept[each] for each in found]
        del kept[min(found.out_of_reach, key=np.isfinite(among).sum(1).__getitem__)]
    return []


def _strengthen(costs: Array, ring: Ring, solve: Solver) -> Ring:
    """Bisects on the dearest link allowed, so it is exact if the solver is."""
    limits = np.unique(costs[costs < worst(costs, ring)]).tolist()
    low = bisect_left(limits, True, key=lambda limit: not find_obstacle(costs <= limit))
    middle, high = low, len(limits)  # the lowest limit with no plain obstacle usually has a ring
    while low < high:
        tried = solve(np.where(costs <= limits[middle], costs, np.inf))
        if worst(costs, tried) <= limits[middle]:
            ring, high = tried, limits.index(worst(costs, tried))
        else:
            low = middle + 1
        middle = (low + high) // 2
    return ring
