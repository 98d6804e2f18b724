"""A ring is the drones' indices in order. The last one links back to the first."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Ring = list[int]


def distances(positions: Array) -> Array:
    """Between every two rows."""
    metres: Array = np.linalg.norm(positions[:, None] - positions, axis=-1)
    return metres


def along(matrix: Array, ring: Ring) -> Array:
    """The matrix's value for each link of the ring."""
    return matrix[ring, ring[1:] + ring[:1]]


def total(costs: Array, ring: Ring) -> float:
    return float(along(costs, ring).sum())


def worst(costs: Array, ring: Ring) -> float:
    return float(along(costs, ring).max())


def canonical(ring: Ring) -> Ring:
    """The same ring from drone 0, towards the lower of its two neighbours."""
    start = ring.index(0)
    rest = ring[start + 1 :] + ring[:start]
    return [0, *min(rest, rest[::-1])]


def without_gaps(costs: Array) -> Array:
    """Finite costs, in which one missing link is dearer than any ring that has none."""
    exists = np.isfinite(costs)
    return np.where(exists, costs, (len(costs) + 1) * costs.max(initial=1e-300, where=exists))


def groups(linked: NDArray[np.bool_]) -> list[list[int]]:
    """The sets of drones that can reach each other, the largest first."""
    found, unseen = [], np.ones(len(linked), bool)
    while unseen.any():
        group = [int(unseen.argmax())]
        unseen[group] = False
        for drone in group:
            fresh = (linked[drone] & unseen).nonzero()[0]
            unseen[fresh] = False
            group += fresh.tolist()
        found.append(sorted(group))
    return sorted(found, key=len, reverse=True)
