"""Held and Karp's tolls: a charge per drone, added to each of its links.

Every ring pays each toll twice, so the best ring stays the best. But with the right tolls the
cheapest spanning tree is nearly a ring, and a drone's cheapest links are those that it should use.
Without them an outlying drone, whose links cost a thousand times the others', misleads a search.
"""

import numpy as np

from fanetd.topology.rings import Array

ROUNDS = 60
SLOWING = 0.95
MOMENTUM = 0.3


def with_tolls(costs: Array, known_total: float) -> tuple[Array, float]:
    """The tolled costs, and a total that no ring can beat. `known_total` is some ring's."""
    tolls = best_tolls = np.partition(costs, 1)[:, 1] / -2
    direction, bound, pace = np.zeros(len(costs)), -np.inf, 1.0
    for _ in range(ROUNDS):
        weight, excess = _one_tree(costs + tolls + tolls[:, None])
        weight -= 2 * tolls.sum()
        if weight > bound:
            bound, best_tolls = weight, tolls
        if not excess.any():
            break
        direction = excess + MOMENTUM * direction
        tolls = tolls + pace * (known_total - weight) / (direction @ direction) * direction
        pace *= SLOWING
    return costs + best_tolls + best_tolls[:, None], bound


def _one_tree(costs: Array) -> tuple[float, Array]:
    """The cheapest tree over all drones but the first, with that one's two cheapest links.

    Returns its weight, and by how many links each drone exceeds two. Overwrites `costs`.
    """
    ends = [0, 0, *np.argpartition(costs[0], 1)[:2]]
    weight = costs[0, ends[2:]].sum()
    costs[:, :2] = np.inf
    nearest, parent = costs[1].copy(), np.ones(len(costs), int)
    for _ in range(len(costs) - 2):
        drone = nearest.argmin()
        weight += nearest[drone]
        ends += drone, parent[drone]
        costs[:, drone] = nearest[drone] = np.inf
        row = costs[drone]
        parent[row < nearest] = drone
        np.minimum(nearest, row, out=nearest)
    return float(weight), np.bincount(ends) - 2.0
