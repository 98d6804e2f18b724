"""Decides which offers are safe to take. Four rules keep loops rare and short:

1. A path that passes through this node is never a candidate.
2. Without a newer hello number from a destination, its path may grow by only a few hops. A
   route to a node that has gone therefore dies instead of circling.
3. An offer is passed over if it looks cheap only because bad news has not reached its sender.
   When a link worsens, every path over it does, but nodes learn so at different times.
4. Next hops change only with the hello that announces them (see `routes`), so two neighbours
   do not switch to each other unawares.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from fanetd.core.protocols.predictive.advert import (
    COST,
    HOPS,
    NONE,
    NUMBER,
    PATH,
    ROWS,
    Table,
)

MAX_HOPS = 40
DETOUR_HOPS = 4
RENEW_EVERY_S = 3.0
ANNOUNCEMENTS_REMEMBERED = 6
SAME_LINK_COST = 0.002

# By how far a hello number is ahead of the newest that we know, modulo 256.
_IS_NEWER = (np.arange(256) > 0) & (np.arange(256) < 128)
_HOPS_ALLOWED_BY_NEWS = (_IS_NEWER * MAX_HOPS).astype(np.uint8)
_LONGEST_AFTER = np.minimum(np.arange(256) + DETOUR_HOPS, MAX_HOPS).astype(np.uint8)

Rivals = tuple[dict[int, int], list[float]]
"""The row of each neighbour, by its place in the roster, and the cost of each row's link."""


class Safety:
    """What this node remembers about each destination, in the order of its roster."""

    def __init__(self) -> None:
        self._newest = np.zeros(1, np.uint8)
        self._newest_before = self._newest.copy()
        self._longest = np.full(1, MAX_HOPS, np.uint8)
        self._next_renewal = -np.inf
        self._announced = deque([bytes([NONE])], ANNOUNCEMENTS_REMEMBERED)

    def realign(self, old_places: list[int], table: Table) -> None:
        """Follow a change of roster; -1 stands for a node that is new."""
        self._newest = np.append(self._newest, np.uint8(0))[old_places]
        self._newest_before = self._newest.copy()
        self._longest = np.append(self._longest, np.uint8(MAX_HOPS))[old_places]
        self._announced = deque([table[COST].tobytes()], ANNOUNCEMENTS_REMEMBERED)

    def unsafe(self, offers: Table, own: int) -> NDArray[np.bool_]:
        """Rules 1 and 2, for offers indexed [row, link, destination]."""
        allowed = _HOPS_ALLOWED_BY_NEWS.take(offers[NUMBER] - self._newest)
        unsafe: NDArray[np.bool_] = np.logical_or.reduce(offers[PATH:] == own)
        unsafe |= offers[HOPS] >= np.maximum(allowed, self._longest)
        unsafe[:, own] = True
        return unsafe

    def is_stale(
        self, row: int, destination: int, column: bytes, own_path: bytes, rivals: Rivals
    ) -> bool:
        """Rule 3. `column` holds every link's offer for one destination, one after another."""
        rows, link_costs = rivals
        code = column[row * ROWS + COST]
        path = column[row * ROWS + PATH : (row + 1) * ROWS]
        # No path is cheaper than its own tail, and a relay that we hear speaks for itself.
        for relay in path:
            other = rows.get(relay)
            if other is None or (tail := column[other * ROWS + COST]) <= code:
                continue
            if tail == NONE or link_costs[other] <= link_costs[row] + SAME_LINK_COST:
                return True
        # Over a relay that our own path has too, and over no better a link, it is cheaper only
        # for being older, unless it is cheaper than we have lately been.
        current = rows.get(own_path[0])
        if (
            current is None
            or current == row
            or link_costs[row] < link_costs[current] - SAME_LINK_COST
        ):
            return False
        if column[current * ROWS + COST] == NONE:
            return False
        shared = set(own_path).intersection(path) - {destination, NONE}
        return bool(shared) and code >= min(costs[destination] for costs in self._announced)

    def note_announcement(self, table: Table, now: float) -> None:
        if now >= self._next_renewal:
            # A node that restarts numbers its hellos anew, so no number is kept for long.
            self._next_renewal = now + RENEW_EVERY_S
            stuck = self._newest == self._newest_before
            self._newest[stuck] = table[NUMBER, stuck] - 1
            self._longest[stuck] = MAX_HOPS
            self._newest_before = self._newest.copy()
        renewed = _IS_NEWER.take(table[NUMBER] - self._newest) & (table[COST] != NONE)
        np.copyto(self._newest, table[NUMBER], where=renewed)
        np.copyto(self._longest, _LONGEST_AFTER.take(table[HOPS]), where=renewed)
        self._announced.append(table[COST].tobytes())
