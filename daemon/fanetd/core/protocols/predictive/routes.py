"""Chooses next hops from the neighbours' tables, and remembers what was announced.

Three rules keep loops rare and short:

1. A path that passes through this node is never a candidate.
2. Next hops change only with the hello that announces them, so two neighbours do not switch
   to each other unawares.
3. Without a newer hello number from a destination, its path may grow by only a few hops. A
   route to a node that has gone therefore dies instead of circling.
"""

from collections import deque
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
from fanetd.core.protocols.predictive.staleness import OffersForOneDestination

MAX_HOPS = 40
ANNOUNCEMENTS_REMEMBERED = 6
DETOUR_HOPS = 4
RENEW_EVERY_S = 3.0
GOOD_DELIVERY = 0.88

# Tables and typed scalars, because in arrays this small it is numpy's calls that take the time.
_CODE_LIMITS = COST_OF_CODE[:NONE]
_DELIVERY_OF_CODE = np.exp(-COST_OF_CODE)
_GOOD_CODE = int(_CODE_LIMITS.searchsorted(-np.log(GOOD_DELIVERY)))
_UNREACHABLE_MASK = np.array([0] * NONE + [NONE], np.uint8)
_LONGEST_AFTER = np.minimum(np.arange(256) + DETOUR_HOPS, MAX_HOPS).astype(np.uint8)
_ONE_HOP_FURTHER = np.array([*range(PATH + 1), *range(PATH, ROWS - 1)])
_ZERO, _ONE, _NONE, _MOST_HOPS = np.int8(0), np.uint8(1), np.uint8(NONE), np.uint8(MAX_HOPS)
_WORST_SCORE = 1e30


@dataclass(slots=True)
class Plan:
    """The routes that this node would take and announce now."""

    time: float
    table: Table
    delivery: Matrix
    change: float
    """The largest change in any destination's delivery since it was last announced."""
    candidates: Candidates | None

    def gain(self) -> float:
        """The most delivery that any destination gains over keeping its next hop."""
        if self.candidates is None:
            return 0.0
        kept = np.where(self.candidates.current, self.candidates.path_cost, np.inf).min(0)
        return float((self.delivery - np.exp(-kept)).max())


class Routes:
    def __init__(self, address: int, policy: Policy) -> None:
        self._address = address
        self._policy = policy
        self.roster = Roster((address,))
        self.table: Table = np.full((ROWS, 1), NONE, np.uint8)
        self._own_number = 0
        self.could_be_better = True
        self._delivery = np.zeros(1)
        self._newest = np.zeros(1, np.uint8)
        self._longest = np.full(1, MAX_HOPS, np.uint8)
        self._newest_before = self._newest.copy()
        self._reached_at = np.zeros(1)
        self._next_renewal = -np.inf
        self._announced = deque([bytes([NONE])], ANNOUNCEMENTS_REMEMBERED)

    @property
    def own_place(self) -> int:
        return self.roster.places[self._address]

    def unreachable_since(self, time: float) -> set[int]:
        lost = (self._reached_at < time) & (self.table[COST] == NONE)
        return {self.roster.addresses[place] for place in lost.nonzero()[0]}

    def change_roster(self, addresses: set[int], now: float) -> None:
        old, self.roster = self.roster, Roster(tuple(sorted(addresses | {self._address})))
        table = realign(self.table.tobytes(), old.packed, self.roster)
        self.table = np.frombuffer(table, np.uint8).reshape(ROWS, -1)
        source = [old.places.get(address, -1) for address in self.roster.addresses]
        self._delivery = np.append(self._delivery, 0.0)[source]
        self._newest = np.append(self._newest, np.uint8(0))[source]
        self._longest = np.append(self._longest, np.uint8(MAX_HOPS))[source]
        self._newest_before = self._newest.copy()
        self._reached_at = np.append(self._reached_at, now)[source]
        self._announced.clear()
        self._announced.append(self.table[COST].tobytes())
        self.could_be_better = True

    def plan(self, links: list[Link], tables: list[bytes], now: float) -> Plan:
        """`tables` holds each link's latest table, aligned to our roster."""
        columns, own = self.roster.columns, self.own_place
        if not links:
            nothing = np.full((ROWS, len(columns)), NONE, np.uint8)
            return Plan(now, nothing, np.zeros(len(columns)), float(self._delivery.max()), None)

        stacked = b"".join(tables)
        offers = np.frombuffer(stacked, np.uint8).reshape(len(links), ROWS, -1)
        places = np.array([self.roster.places[link.address] for link in links], np.uint8)
        hops = offers[:, HOPS]
        unsafe = hops >= np.where(self._is_newer(offers[:, NUMBER]), _MOST_HOPS, self._longest)
        unsafe |= np.logical_or.reduce(offers[:, PATH:] == np.uint8(own), 1)
        unsafe[:, own] = True
        cost = COST_OF_CODE.take(offers[:, COST])
        cost += np.array([link.cost for link in links])[:, None]
        cost[unsafe] = np.inf
        current = places[:, None] == self.table[PATH]
        candidates = Candidates(links, self.roster.addresses, cost, hops, current, now)
        # Whatever a policy returns, an unsafe hop must lose to a safe one.
        scores = np.fmin(self._policy.score(candidates), _WORST_SCORE)
        scores[unsafe] = np.inf
        best = scores.argmin(0)
        self._pass_over_stale_offers(best, scores, cost, stacked, places, links)

        codes = _CODE_LIMITS.searchsorted(cost[best, columns])
        table = offers[best, :, columns].T.take(_ONE_HOP_FURTHER, 0)
        table[COST] = codes
        table[HOPS] += _ONE
        table[PATH] = places.take(best)
        table |= _UNREACHABLE_MASK.take(codes)
        delivery = _DELIVERY_OF_CODE.take(codes)
        change = max(map(abs, (delivery - self._delivery).tolist()))
        return Plan(now, table, delivery, change, candidates)

    def _pass_over_stale_offers(
        self,
        best: NDArray[np.intp],
        scores: Matrix,
        cost: Matrix,
        stacked: bytes,
        places: Table,
        links: list[Link],
    ) -> None:
        """Checks only the few destinations that would change their next hop."""
        switching = (places.take(best) != self.table[PATH]).nonzero()[0].tolist()
        width, neighbours = len(best), places.tolist()
        for destination in switching:
            if scores[best[destination], destination] == np.inf:
                continue
            column = stacked[destination::width]
            offers = OffersForOneDestination(
                destination,
                {
                    place: column[row * ROWS : (row + 1) * ROWS]
                    for row, place in enumerate(neighbours)
                },
                {place: link.cost for place, link in zip(neighbours, links, strict=True)},
                self.table[PATH:, destination].tobytes(),
                min(costs[destination] for costs in self._announced),
            )
            while cost[row := best[destination], destination] < np.inf and offers.is_stale(
                neighbours[row]
            ):
                scores[row, destination] = cost[row, destination] = np.inf
                best[destination] = scores[:, destination].argmin()

    def _is_newer(self, numbers: Table) -> NDArray[np.bool_]:
        return (numbers - self._newest).view(np.int8) > _ZERO

    def _renew_stuck_numbers(self, now: float) -> None:
        """A node that restarts numbers its hellos anew, so no number is held against it for long."""
        self._next_renewal = now + RENEW_EVERY_S
        stuck = self._newest == self._newest_before
        self._newest[stuck] = self.table[NUMBER, stuck] - _ONE
        self._longest[stuck] = MAX_HOPS
        self._newest_before = self._newest.copy()
        self._reached_at[self.table[COST] != NONE] = now

    def commit(self, plan: Plan) -> list[tuple[int, int | None]]:
        """Adopt a plan, and return each destination whose next hop changes, with that hop."""
        if plan.time >= self._next_renewal:
            self._renew_stuck_numbers(plan.time)
        table, addresses = plan.table, self.roster.addresses
        renewed = self._is_newer(table[NUMBER]) & (table[COST] != _NONE)
        np.copyto(self._newest, table[NUMBER], where=renewed)
        np.copyto(self._longest, _LONGEST_AFTER.take(table[HOPS]), where=renewed)
        self._own_number = (self._own_number + 1) % 256
        table[:PATH, self.own_place] = 0, 0, self._own_number
        self._announced.append(table[COST].tobytes())
        self.could_be_better = max(self._announced[-1]) > _GOOD_CODE

        before, after = self.table[PATH].tobytes(), table[PATH].tobytes()
        self.table, self._delivery = table, plan.delivery
        if before == after:
            return []
        return [
            (destination, None if new == NONE else addresses[new])
            for destination, old, new in zip(addresses, before, after, strict=True)
            if old != new
        ]
