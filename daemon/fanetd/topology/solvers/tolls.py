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


def with_tolls(costs: Array, tolls: Array) -> Array:
    return costs + tolls + tolls[:, None]


def find_tolls(costs: Array, known_total: float) -> tuple[Array, float]:
    """The tolls, and a total that no ring can beat. `known_total` is some ring's."""
    tolls = best_tolls = np.partition(costs, 1)[:, 1] / -2
    direction, bound, pace = np.zeros(len(costs)), -np.inf, 1.0
    for _ in range(ROUNDS):
        weight, excess = _one_tree(with_tolls(costs, tolls))
        weight -= 2 * tolls.sum()
        if weight > bound:
            bound, best_tolls = weight, tolls
        if not excess.any():
            break
        direction = excess + MOMENTUM * direction
        tolls = tolls + pace * (known_total - weight) / (direction @ direction) * direction
        pace *= SLOWING
    return best_tolls, bound


def detours(costs: Array) -> Array:
    """How much dearer the cheapest tree gets if it must hold each link: Helsgaun's nearness.

    Unlike cost, it puts the one bridge out of a far cluster ahead of the links within it.
    """
    dearest = np.full(costs.shape, -np.inf)  # on the tree's path between two drones
    joined = [0]
    for drone, parent in _cheapest_tree(costs.copy()):
        on_path = np.maximum(dearest[parent, joined], costs[drone, parent])
        dearest[drone, joined] = dearest[joined, drone] = on_path
        joined.append(drone)
    extra: Array = costs - dearest
    return extra


def _one_tree(costs: Array) -> tuple[float, Array]:
    """The cheapest tree over all drones but the first, with that one's two cheapest links.

    Returns its weight, and by how many links each drone exceeds two.
    """
    firsts = [(0, each) for each in np.argpartition(costs[0], 1)[:2]]
    ends = np.vstack([firsts, np.array(_cheapest_tree(costs[1:, 1:].copy())) + 1]).T
    return float(costs[*ends].sum()), np.bincount(ends.ravel()).astype(float) - 2


def _cheapest_tree(costs: Array) -> list[tuple[int, int]]:
    """Each drone with its parent, in the order of Prim's search. Overwrites `costs`."""
    costs[:, 0] = np.inf
    nearest, parent, links = costs[0].copy(), np.zeros(len(costs), int), []
    for _ in range(len(costs) - 1):
        drone = int(nearest.argmin())
        links.append((drone, parent[drone]))
        costs[:, drone] = nearest[drone] = np.inf
        row = costs[drone]
        parent[row < nearest] = drone
        np.minimum(nearest, row, out=nearest)
    return links
