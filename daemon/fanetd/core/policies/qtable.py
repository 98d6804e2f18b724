"""Q-routing that learns in flight, from nothing but what becomes of each link.

A candidate's Q is its hop's cost plus the neighbour's best Q, which the neighbour announces. The
table holds what a hop in each state goes on to cost beyond the formula's price. Hellos show the
fate of every link, used or not, so no packet is ever spent on exploring.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import numpy as np

from fanetd.core.links.link import Link
from fanetd.core.policies.base import Candidates, Matrix
from fanetd.core.policies.features import NEXT_HOP, describe_links
from fanetd.core.policies.formula import Formula

if TYPE_CHECKING:
    from fanetd.core.node import Node

# A state is a digit for each of these features: how many of its edges the feature exceeds.
EDGES = {
    "link_cost": (-0.65, -0.45, -0.15, 0.15, 0.55),
    "heard_of_12": (0.55, 0.85),
    "length": (0.01, 0.6, 0.9),
    "age": (0.6,),
    "signal": (0.01, 0.45, 0.8),
    "queue": (0.1,),
    "hard_edge": (0.5,),
    "cut_rate": (0.4,),
}
_COLUMNS = [NEXT_HOP.features.index(name) for name, edges in EDGES.items() for _ in edges]
_EDGES = np.array([edge for edges in EDGES.values() for edge in edges], np.float32)
_DIGITS = np.array([10**at for at, edges in enumerate(EDGES.values()) for _ in edges])

STEP_S = 0.5
GAMMA = 0.25
DEAREST = 1.0
PRIOR_VISITS, MOST_VISITS = 30, 1000
UNVISITED = 0.0, 0


class QTable(Formula):
    reads_vitals = True

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._before: dict[Link, tuple[int, float]] = {}
        self._learn_at = -inf

    def reprice(self, candidates: Candidates) -> Matrix:
        extra: Matrix = np.array([[self._value(state)] for state in self._states(candidates)])
        tolled = super().reprice(candidates)
        return extra + (candidates.path_cost if tolled is None else tolled)

    def on_commit(self, candidates: Candidates | None, now: float) -> None:
        if now < self._learn_at:
            return
        self._learn_at, after = now + STEP_S, {}
        if candidates:
            for link, state in zip(candidates.links, self._states(candidates), strict=True):
                after[link] = state, min(link.cost, DEAREST)
        for link, (state, cost) in self._before.items():
            later = after[link][1] + self._value(after[link][0]) if link in after else DEAREST
            value, visits = self.node.table.get(state, UNVISITED)
            value += (GAMMA * (later - cost) - value) / (PRIOR_VISITS + min(visits, MOST_VISITS))
            self.node.table[state] = value, visits + 1
        self._before = after

    def _states(self, candidates: Candidates) -> list[int]:
        rows = describe_links(self.node, candidates)
        states: list[int] = ((rows.take(_COLUMNS, 1) > _EDGES) @ _DIGITS).tolist()
        return states

    def _value(self, state: int) -> float:
        return self.node.table.get(state, UNVISITED)[0]
