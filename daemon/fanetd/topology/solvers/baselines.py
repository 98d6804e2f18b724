"""Nearest neighbour and 2-opt: a baseline, and where the stronger solvers start."""

import numpy as np

from fanetd.topology.rings import Array, Ring, total, without_gaps


def nearest_neighbour(costs: Array) -> Ring:
    """`costs` must be finite."""
    ring, visited = [0], np.zeros(len(costs))
    for _ in range(len(costs) - 1):
        visited[ring[-1]] = np.inf
        ring.append(int((costs[ring[-1]] + visited).argmin()))
    return ring


def nearest_with_two_opt(costs: Array) -> Ring:
    """Reverses whichever stretch of the ring saves most, until none saves anything."""
    costs = without_gaps(costs)
    ring = nearest_neighbour(costs)
    while True:
        ordered = costs[np.ix_(ring, ring)]
        links = np.roll(ordered, -1, 1).diagonal()
        savings = np.triu(links[:, None] + links - ordered - np.roll(ordered, (-1, -1), (0, 1)), 2)
        first, last = divmod(int(savings.argmax()), len(ring))
        changed = ring[: first + 1] + ring[last:first:-1] + ring[last + 1 :]
        if total(costs, changed) >= total(costs, ring):
            return ring
        ring = changed
