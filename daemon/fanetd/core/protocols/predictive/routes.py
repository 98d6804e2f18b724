"""Chooses next hops from the neighbours' tables, and remembers what was announced."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fanetd.core.links.link import Link
from fanetd.core.policies.base import Candidates, Matrix, Policy
from fanetd.core.protocols.predictive.advert import (
    COST,
    COST_OF_CODE,
    HOPS,
    NONE,
    PATH,
    ROWS,
    Roster,
    Table,
    realign,
)
from fanetd.core.protocols.predictive.safety import Rivals, Safety

GOOD_DELIVERY = 0.88
NO_ROUTE = -0.11
LEAST_HOP_COST, DEAREST_REPRICED = 0.002, 8.0

# Tables, because in arrays this small it is the number of numpy calls that takes the time.
_CODE_LIMITS = COST_OF_CODE[:NONE]
# Having no route is set apart from the poorest one, so that a route's death is always news.
_DELIVERY_OF_CODE = np.append(np.exp(-_CODE_LIMITS), NO_ROUTE)
_GOOD_CODE = int(_CODE_LIMITS.searchsorted(-np.log(GOOD_DELIVERY)))
_UNREACHABLE_MASK = np.array([0] * NONE + [NONE], np.uint8)
_ONE_HOP_FURTHER = np.array([*range(PATH + 1), *range(PATH, ROWS - 1)])
_WORST_SCORE = 1e30


class Plan(Struct, gc=False):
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
        return float(
            (self.delivery - _DELIVERY_OF_CODE.take(_CODE_LIMITS.searchsorted(kept))).max()
        )


class Routes:
    def __init__(self, address: int, policy: Policy) -> None:
        self.roster = Roster((address,))
        self.own_place = 0
        self.table: Table = np.full((ROWS, 1), NONE, np.uint8)
        self.could_be_better = True
        self._address = address
        self._policy = policy
        self._safety = Safety()
        self._own_number = 0
        self._delivery = np.full(1, NO_ROUTE)

    def change_roster(self, addresses: set[int]) -> None:
        old, self.roster = self.roster, Roster(tuple(sorted(addresses | {self._address})))
        self.own_place = self.roster.places[self._address]
        table = realign(self.table.tobytes(), old.packed, self.roster.packed)
        self.table = np.frombuffer(table, np.uint8).reshape(ROWS, -1)
        old_places = [old.places.get(address, -1) for address in self.roster.addresses]
        self._delivery = np.append(self._delivery, NO_ROUTE)[old_places]
        self._safety.realign(old_places, self.table)
        self.could_be_better = True

    def plan(self, links: list[Link], tables: list[bytes], now: float) -> Plan:
        """`tables` holds each link's latest table, aligned to our roster."""
        roster = self.roster
        width = len(roster.addresses)
        if not links:
            nothing = np.full((ROWS, width), NONE, np.uint8)
            return Plan(
                now, nothing, np.full(width, NO_ROUTE), self._delivery.max() - NO_ROUTE, None
            )

        stacked = b"".join(tables)
        offers = np.ndarray((len(links), ROWS, width), np.uint8, stacked).swapaxes(0, 1).copy()
        places = bytes([roster.places[link.address] for link in links])
        link_costs = [link.cost for link in links]
        unsafe = self._safety.unsafe(offers, self.own_place)
        offered = COST_OF_CODE.take(offers[COST])
        cost = offered + np.array(link_costs)[:, None]
        cost[unsafe] = np.inf
        place_of_row = np.frombuffer(places, np.uint8)
        current = place_of_row[:, None] == self.table[PATH]
        candidates = Candidates(links, roster.addresses, cost, offered, offers[HOPS], current, now)
        if (repriced := self._policy.reprice(candidates)) is not None:
            # Whatever a policy says, a path must stay dearer than its tail, and not be lost.
            least = offered + LEAST_HOP_COST
            repriced = np.maximum(np.minimum(repriced, DEAREST_REPRICED), least)
            np.copyto(cost, repriced, where=repriced + cost < np.inf)
        # Whatever a policy returns, an unsafe hop must lose to a safe one.
        scores = np.fmin(self._policy.score(candidates), _WORST_SCORE)
        scores[unsafe] = np.inf
        best = scores.argmin(0)
        switching = (place_of_row.take(best) != self.table[PATH]).nonzero()[0].tolist()
        if len(switching) > 1:  # this node itself is always among them
            rivals = {place: row for row, place in enumerate(places)}, link_costs
            self._pass_over_stale_offers(switching, best, scores, cost, stacked, rivals)

        chosen = best * width + roster.columns
        codes = _CODE_LIMITS.searchsorted(cost.take(chosen))
        table = offers.reshape(ROWS, -1).take(chosen, 1).take(_ONE_HOP_FURTHER, 0)
        table[COST] = codes
        table[HOPS] += 1
        table[PATH] = place_of_row.take(best)
        table |= _UNREACHABLE_MASK.take(codes)
        delivery = _DELIVERY_OF_CODE.take(codes)
        change = max(map(abs, (delivery - self._delivery).tolist()))
        return Plan(now, table, delivery, change, candidates)

    def _pass_over_stale_offers(
        self,
        switching: list[int],
        best: NDArray[np.intp],
        scores: Matrix,
        cost: Matrix,
        stacked: bytes,
        rivals: Rivals,
    ) -> None:
        width, own_paths = len(best), self.table[PATH:].tobytes()
        for to in switching:
            column, own_path = stacked[to::width], own_paths[to::width]
            while cost.item(row := best.item(to), to) < np.inf and self._safety.is_stale(
                row, to, column, own_path, rivals
            ):
                scores[row, to] = cost[row, to] = np.inf
                best[to] = scores[:, to].argmin()

    def commit(self, plan: Plan) -> list[tuple[int, int | None]]:
        """Adopt a plan, and return each destination whose next hop changes, with that hop."""
        table, addresses = plan.table, self.roster.addresses
        self._policy.on_commit(plan.candidates, plan.time)
        self._own_number = (self._own_number + 1) % 256
        table[:PATH, self.own_place] = 0, 0, self._own_number
        self._safety.note_announcement(table, plan.time)
        self.could_be_better = max(table[COST].tobytes()) > _GOOD_CODE

        before, after = self.table[PATH].tobytes(), table[PATH].tobytes()
        self.table, self._delivery = table, plan.delivery
        if before == after:
            return []
        return [
            (destination, None if new == NONE else addresses[new])
            for destination, old, new in zip(addresses, before, after, strict=True)
            if old != new
        ]
