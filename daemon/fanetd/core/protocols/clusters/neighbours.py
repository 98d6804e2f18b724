"""The neighbour table: each two-way neighbour, with what it last said of its cluster."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

from fanetd.core.links.link import Link
from fanetd.core.motion.state import Forecast
from fanetd.core.protocols.clusters.measures import link_time
from fanetd.core.protocols.clusters.messages import Advert, Standing
from fanetd.core.protocols.common.surroundings import is_two_way, known_range_m

if TYPE_CHECKING:
    from fanetd.core.node import Node

EXPIRY_INTERVALS = 3.5


@dataclass(slots=True, eq=False)
class Neighbour:
    link: Link
    advert: Advert
    standing: Standing
    """Newer than the advert's, after a message of an election."""

    @property
    def leads(self) -> bool:
        return self.standing.leader == self.link.address

    @property
    def leader_motion(self) -> Forecast | None:
        if self.leads:
            return self.link.motion
        is_current = self.standing.leader == self.advert.standing.leader
        return self.advert.leader_motion if is_current else None


class Neighbours(dict[int, Neighbour]):
    def __init__(self, node: Node) -> None:
        self._node = node

    @property
    def reach(self) -> float | None:
        return known_range_m(self._node)

    def link_time(self, neighbour: Neighbour, now: float) -> float:
        return link_time(self._node.links.own_motion, neighbour.link.motion, self.reach, now)

    def expires_at(self, neighbour: Neighbour, now: float) -> float:
        """One missed hello is enough if the neighbour should by now be out of range."""
        link, interval_s = neighbour.link, neighbour.advert.interval_s
        if not is_two_way(link):
            return -inf
        expiry = link.heard_at + EXPIRY_INTERVALS * interval_s
        if link.missed:
            return expiry if self.link_time(neighbour, now) else -inf
        return max(expiry, link.due + interval_s)  # it may have paused for a restart

    def expire(self, now: float) -> float:
        """Drops the silent, and returns when the next may be."""
        expiries = {address: self.expires_at(each, now) for address, each in self.items()}
        for address, expiry in expiries.items():
            if expiry <= now:
                del self[address]
        return min([each for each in expiries.values() if each > now], default=inf)
