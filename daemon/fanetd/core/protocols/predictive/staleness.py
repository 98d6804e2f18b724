"""Spots an offer that looks cheap only because bad news has not reached its sender yet.

When a link near a destination worsens, every path over it does, but nodes learn so at
different times. Switching to those that are last to learn is how loops form.
"""

from fanetd.core.protocols.predictive.advert import COST, COST_OF_CODE, NONE, PATH

_COSTS: list[float] = COST_OF_CODE.tolist()


class OffersForOneDestination:
    def __init__(
        self,
        destination: int,
        offers: dict[int, bytes],
        link_costs: dict[int, float],
        own_path: bytes,
        lowest_announced: int,
    ) -> None:
        """Nodes are places in the roster, and an offer is one column of a neighbour's table.

        `lowest_announced` is the code of the lowest cost that this node has lately announced.
        """
        self._offers = offers
        self._link_costs = link_costs
        self._current = own_path[0]
        self._own_relays = set(own_path) - {destination, NONE}
        self._lowest_announced = lowest_announced

    def is_stale(self, neighbour: int) -> bool:
        offer, current = self._offers[neighbour], self._current
        if neighbour == current:
            return False
        # No path is cheaper than its own tail, and a relay that we hear speaks for itself.
        for relay in offer[PATH:]:
            if relay in self._offers and self._offers[relay][COST] > offer[COST]:
                if self._cost(neighbour, relay) >= self._cost(relay, relay):
                    return True
        # Cheaper than we have lately been, it cannot owe its cost to an old word of ours.
        if current not in self._offers or offer[COST] < self._lowest_announced:
            return False
        if self._offers[current][COST] == NONE or self._own_relays.isdisjoint(offer[PATH:]):
            return False
        return self._cost(neighbour, current) >= self._cost(current, current)

    def _cost(self, first_hop: int, announcer: int) -> float:
        return self._link_costs[first_hop] + _COSTS[self._offers[announcer][COST]]
