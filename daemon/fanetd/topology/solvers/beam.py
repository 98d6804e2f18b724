"""Beam search: grows many paths from one drone at once, and keeps the most promising.

A path is judged by its links' scores plus the least that the other drones must still pay.
Without that it would gain by putting off the drones that are dear to visit, and strand them.
"""

import numpy as np
from numpy.typing import NDArray

from fanetd.topology.rings import Array, Ring, total, without_gaps

WIDTH = 1280
STARTS = 4
NEAREST = 8


def beam_search(scores: Array, costs: Array, width: int = WIDTH, starts: int = STARTS) -> Ring:
    """Lower scores guide it, and of its finalists it returns the one that costs least.

    The width is shared between several starts, since one beam's paths soon share one mistake.
    """
    scores = scores + np.diag(np.full(len(scores), np.inf))
    dues = _Dues(scores)
    dearest = dues.per_link(np.ones((1, len(scores)), np.int8))[0].argsort()[::-1][:starts]
    rings = [_search(scores, costs, dues, start, width // len(dearest)) for start in dearest]
    return min(rings, key=lambda ring: total(costs, ring))


def _search(scores: Array, costs: Array, dues: "_Dues", start: int, width: int) -> Ring:
    drones = len(scores)
    marks = np.random.default_rng(0).integers(1 << 62, size=(2, drones))
    lacking = np.full((1, drones), 2, np.int8)  # the links that each drone still needs
    due = dues.per_link(lacking)
    paths, sets = np.array([[start]], np.int16), np.zeros(1, np.int64)
    sums, paid, promise = np.zeros((3, 1))
    for _ in range(drones - 1):
        ends = paths[:, -1]
        grown = (promise - due[np.arange(len(ends)), ends])[:, None] + scores[ends] - due
        grown = np.where(lacking == 2, grown, np.inf).ravel()
        best = np.argpartition(grown, min(2 * width, grown.size - 1))[: 2 * width]
        parent, drone = np.divmod(best[grown[best] < np.inf], drones)
        sums = sums[parent] + scores[ends[parent], drone]
        paid = paid[parent] + costs[ends[parent], drone]
        sets = sets[parent] ^ marks[0, drone]
        # Of paths over the same drones to the same end, only the cheapest can win.
        by_cost = paid.argsort()
        kept = by_cost[np.unique((sets ^ marks[1, drone])[by_cost], return_index=True)[1]]
        kept = kept[grown[parent[kept] * drones + drone[kept]].argsort()[:width]]
        parent, drone, sums, paid, sets = (each[kept] for each in (parent, drone, sums, paid, sets))
        paths, lacking = np.column_stack([paths[parent], drone.astype(np.int16)]), lacking[parent]
        lacking[np.arange(len(paths))[:, None], paths[:, -2:]] -= 1
        due = dues.per_link(lacking)
        promise = sums + np.einsum("pd,pd->p", due, lacking)
    ring: Ring = paths[(paid + costs[paths[:, -1], start]).argmin()].tolist()
    return ring


def beam_on_costs(costs: Array) -> Ring:
    costs = without_gaps(costs)
    return beam_search(costs, costs)


class _Dues:
    """A drone's half of the mean of its two best links to drones that still lack one.

    That is tabulated for every subset of its nearest few. Any other link counts as the next best.
    """

    def __init__(self, scores: Array) -> None:
        drones, count = len(scores), min(NEAREST, len(scores) - 2)
        rows, nearest = np.arange(drones)[:, None], scores.argsort()[:, : count + 1]
        self._bits = np.zeros((drones, drones), np.float32)
        self._bits[nearest[:, :count], rows] = 2 ** np.arange(count)
        is_open = np.arange(2**count)[:, None] >> np.arange(count + 2) & 1
        two_best = np.sort(np.where(is_open, np.arange(count + 2), count))[:, :2]
        self._table = scores[rows, nearest][:, two_best].mean(-1).ravel() / 2
        self._firsts = np.arange(drones) << count

    def per_link(self, lacking: NDArray[np.int8]) -> Array:
        subsets = ((lacking > 0).astype(np.float32) @ self._bits).astype(np.intp)
        dues: Array = self._table.take(subsets + self._firsts)
        return dues
