"""Chooses next hops from the neighbours' tables, and remembers what was announced.

Three rules keep loops rare and short:

1. A path that passes through this node is never a candidate.
2. Next hops change only with the hello that announces them, so two neighbours do not switch
   to each other unawares.
3. Without a newer hello number from a destination, its path may grow by only a few hops. A
   route to a node that has gone therefore dies instead of circling.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fanetd.core.links.link import Link
from fanetd.core.policies.base import Candidates, Matrix, Policy
from fanetd.core.protocols.predictive.advert import (
    COST,
    COST_OF_CODE,
    HOPS,
    NONE,
    NUMBER,
    PATH,
    ROWS,
    Roster,
    Table,
    realign,
)

MAX_HOPS = 40
DETOUR_HOPS = 2
NUMBER_LIFE_S = 4.0  # a restarted node numbers its hellos anew
_WORST_COST = float(COST_OF_CODE[-2])
_WORST_SCORE = 1e30


@dataclass(slots=True)
class Plan:
    """The routes that this node would take and announce now."""

    time: float
    table: Table
    delivery: Matrix
    urgency: float
    """The largest change in any destination's delivery that waiting would hide or forgo."""
    candidates: Candidates | None


class Routes:
    def __init__(self, address: int, policy: Policy) -> None:
        self._address = address
        self._policy = policy
        self.roster = Roster((address,))
        self.table: Table = np.full((ROWS, 1), NONE, np.uint8)
        self._own_number = 0
        self._delivery = np.zeros(1)
        self._newest = np.zeros(1, np.uint8)
        self._longest = np.full(1, MAX_HOPS, np.uint8)
        self._renewed_at = np.full(1, -np.inf)

    @property
    def own_place(self) -> int:
        return self.roster.places[self._address]

    def unheard_since(self, time: float) -> set[int]:
        """Nodes with no route, and no news after `time`."""
        lost = (self._renewed_at < time) & (self.table[COST] == NONE)
        return {self.roster.addresses[place] for place in lost.nonzero()[0]}

    def change_roster(self, addresses: set[int], now: float) -> None:
        old, self.roster = self.roster, Roster(tuple(sorted(addresses | {self._address})))
        table = realign(self.table.tobytes(), old.packed, self.roster)
        self.table = np.frombuffer(table, np.uint8).reshape(ROWS, -1)
        source = [old.places.get(address, -1) for address in self.roster.addresses]
        self._delivery = np.append(self._delivery, 0.0)[source]
        self._newest = np.append(self._newest, np.uint8(0))[source]
        self._longest = np.append(self._longest, np.uint8(MAX_HOPS))[source]
        self._renewed_at = np.append(self._renewed_at, now - NUMBER_LIFE_S)[source]

    def plan(self, links: list[Link], tables: list[bytes], now: float) -> Plan:
        """`tables` holds each link's latest table, aligned to our roster."""
        columns, own = self.roster.columns, self.own_place
        if not links:
            nothing = np.full((ROWS, len(columns)), NONE, np.uint8)
            return Plan(now, nothing, np.zeros(len(columns)), float(self._delivery.max()), None)

        offers = np.frombuffer(b"".join(tables), np.uint8).reshape(len(links), ROWS, -1)
        places = np.array([self.roster.places[link.address] for link in links], np.uint8)
        cost = COST_OF_CODE.take(offers[:, COST])
        cost += np.array([link.cost for link in links])[:, None]
        unsafe = self._unsafe(offers, own, now)
        cost[unsafe] = np.inf
        current = places[:, None] == self.table[PATH]
        candidates = Candidates(links, self.roster.addresses, cost, offers[:, HOPS], current, now)
        # Whatever a policy returns, an unsafe hop must lose to a safe one.
        scores = np.fmin(self._policy.score(candidates), _WORST_SCORE)
        scores[unsafe] = np.inf
        best = scores.argmin(0)

        best_cost = cost[best, columns]
        chosen = offers[best, :, columns].T
        table = np.empty((ROWS, len(columns)), np.uint8)
        table[COST] = COST_OF_CODE.searchsorted(best_cost)
        table[HOPS] = chosen[HOPS] + 1
        table[NUMBER] = chosen[NUMBER]
        table[PATH] = places.take(best)
        table[PATH + 1 :] = chosen[PATH:-1]
        table[:, best_cost > _WORST_COST] = NONE

        delivery = np.exp(-best_cost)
        if_unchanged = np.exp(-cost.min(0, where=current, initial=np.inf))
        urgency = np.maximum(abs(delivery - self._delivery), delivery - if_unchanged).max()
        return Plan(now, table, delivery, float(urgency), candidates)

    def _is_newer(self, numbers: Table, now: float) -> NDArray[np.bool_]:
        newer = (numbers - self._newest).view(np.int8) > 0
        return newer | (self._renewed_at <= now - NUMBER_LIFE_S)

    def _unsafe(self, offers: Table, own: int, now: float) -> NDArray[np.bool_]:
        limit = np.where(self._is_newer(offers[:, NUMBER], now), MAX_HOPS, self._longest)
        unsafe: NDArray[np.bool_] = offers[:, HOPS] >= limit
        unsafe |= (offers[:, PATH:] == own).any(1)
        unsafe[:, own] = True
        return unsafe

    def commit(self, plan: Plan) -> list[tuple[int, int | None]]:
        """Adopt a plan, and return each destination whose next hop changes, with that hop."""
        table, addresses = plan.table, self.roster.addresses
        renewed = self._is_newer(table[NUMBER], plan.time) & (table[COST] != NONE)
        np.copyto(self._newest, table[NUMBER], where=renewed)
        np.copyto(self._longest, np.minimum(table[HOPS] + DETOUR_HOPS, MAX_HOPS), where=renewed)
        self._renewed_at[renewed] = plan.time
        self._own_number = (self._own_number + 1) % 256
        table[:PATH, self.own_place] = 0, 0, self._own_number

        before, after = self.table[PATH].tobytes(), table[PATH].tobytes()
        self.table, self._delivery = table, plan.delivery
        if before == after:
            return []
        return [
            (destination, None if new == NONE else addresses[new])
            for destination, old, new in zip(addresses, before, after, strict=True)
            if old != new
        ]
