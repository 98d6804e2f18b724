"""The links that a plan may use, and the next hops that cannot loop.

For each destination, nodes are ordered by hops to it, then distance to it, then id. A node's
candidates are its neighbours that come earlier. Every hop therefore moves up one fixed order,
whichever candidates are chosen.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fanetd.core.protocols.vertical.survey import Links, Mask, Places, Survey, Values

UNREACHABLE = np.iinfo(np.int16).max
FAR_M = 1e9
ROUNDING = 1e-4


class Choices(Struct, frozen=True):
    """A row per candidate of some questions, each "where next from this node to that one?"."""

    graph: "Graph"
    question: Places
    """Ascending."""
    link: Places
    node: Places
    destination: Places

    @property
    def hops(self) -> NDArray[np.int16]:
        """From the candidate to the destination."""
        return self.graph.hops[self.node, self.destination]

    def best(self, values: Values) -> Places:
        """The row of highest value for each question that has any. A NaN is the lowest."""
        values = np.where(np.isnan(values), -np.inf, values)
        return np.lexsort((self.hops, -values, self.question))[
            np.flatnonzero(np.diff(self.question, prepend=-1))
        ]


class Graph:
    def __init__(self, survey: Survey, links: Links) -> None:
        self.survey, self.links = survey, links
        self.size = len(survey.ids)
        near, far = np.concatenate([links.a, links.b]), np.concatenate([links.b, links.a])
        order = np.argsort(near, kind="stable")
        self._far = far[order]
        self._link = order % max(1, len(links.a))
        self._first = np.searchsorted(near[order], np.arange(self.size + 1))

    @cached_property
    def hops(self) -> NDArray[np.int16]:
        """Between every two nodes: a breadth-first search from all at once, a bit for each."""
        hops = np.zeros((self.size, self.size), np.int16)
        linked = np.flatnonzero(np.diff(self._first))
        words = -(-self.size // 64)
        reached = np.packbits(np.eye(self.size, 64 * words, dtype=bool), axis=1).view(np.uint64)
        while True:
            unreached = np.unpackbits(~reached.view(np.uint8), axis=1, count=self.size)
            further = reached.copy()
            further[linked] |= np.bitwise_or.reduceat(reached[self._far], self._first[linked])
            if np.array_equal(further, reached):
                hops[unreached.view(bool)] = UNREACHABLE
                return hops
            hops += unreached
            reached = further

    def cheapest(self, toll: Values) -> Values:
        """The least cost between every two nodes: the sum over a path's nodes, ends included."""
        cost = np.where(np.eye(self.size, dtype=bool), toll, np.float32(np.inf))
        neighbours = [self._far[first:end] for first, end in pairwise(self._first.tolist())]
        # Outwards from one node and back again, so that most paths settle in the first passes.
        order = [n for n in np.argsort(self.hops[0]).tolist() if len(neighbours[n])]
        while True:
            before = cost - ROUNDING
            for node in order:
                np.minimum(cost[node], cost[neighbours[node]].min(0) + toll[node], out=cost[node])
            if not (cost < before).any():
                return cost
            order.reverse()

    def choices(self, at: Places, to: Places) -> Choices:
        counts = self._first[at + 1] - self._first[at]
        counts[self.hops[at, to] == UNREACHABLE] = 0
        question = np.repeat(np.arange(len(at)), counts)
        edge = np.arange(len(question)) + (self._first[at] - counts.cumsum() + counts)[question]
        here, node, destination = at[question], self._far[edge], to[question]
        gain = self.hops[here, destination] - self.hops[node, destination]
        is_earlier = gain > 0
        level = np.flatnonzero(gain == 0)
        is_earlier[level] = self._is_nearer(node[level], here[level], destination[level])
        rows = np.flatnonzero(is_earlier)
        return Choices(self, question[rows], self._link[edge[rows]], node[rows], destination[rows])

    def _is_nearer(self, one: Places, other: Places, destination: Places) -> Mask:
        position = self.survey.position
        offsets = position[[one, other]] - position[destination]
        first, second = np.nan_to_num(np.einsum("nrk,nrk->nr", offsets, offsets), nan=FAR_M**2)
        is_nearer: Mask = (first < second) | ((first == second) & (one < other))
        return is_nearer
