"""Gateways, and greedy routing from cluster to cluster.

A packet crosses into another cluster only if that one's leader is strictly closer to the
destination, so tables that agree cannot loop. Where no such cluster is in reach there is no route.
"""

from collections.abc import Iterable, Mapping
from math import dist
from operator import itemgetter

from fanetd.core.links.link import Link
from fanetd.core.motion.state import Forecast, Vector
from fanetd.core.protocols.clusters.election import LEAST_LINK_TIME_S
from fanetd.core.protocols.clusters.messages import MAX_BORDERS, Border
from fanetd.core.protocols.clusters.neighbours import Neighbour, Neighbours

FAR_M = 1e8  # how far a leader with no position is from anywhere


def crossings(neighbours: Neighbours, leader: int | None, now: float) -> list[tuple[Border, Link]]:
    """For each other cluster in earshot, the best link into it: to its leader or a gateway."""
    best: dict[int, tuple[tuple[bool, bool, bool, float], Border, Link]] = {}
    for each in neighbours.values():
        theirs = each.standing.leader
        if theirs and theirs != leader and (motion := each.leader_motion):
            lasts = neighbours.link_time(each, now)
            rank = lasts >= LEAST_LINK_TIME_S, each.leads, each.standing.is_gateway, lasts
            if theirs not in best or rank > best[theirs][0]:
                best[theirs] = rank, Border(theirs, motion, lasts), each.link
    return [(border, link) for _, border, link in best.values()]


def applications(borders: Iterable[Border], own_link_time_s: float) -> tuple[Border, ...]:
    longest = sorted(borders, key=lambda each: -each.link_time_s)[:MAX_BORDERS]
    return tuple(
        Border(each.leader, each.motion, min(each.link_time_s, own_link_time_s)) for each in longest
    )


def appoint(
    members: Iterable[Neighbour], leader: int, sitting: Mapping[int, tuple[Border, Link]]
) -> dict[int, tuple[Border, Link]]:
    """By adjacent cluster, the gateway: the member whose weaker link lasts longest.

    One that is in office stays while its links hold, or the role would change with every hello.
    """
    best: dict[int, tuple[tuple[bool, float], Border, Link]] = {}
    for member in members:
        for border in member.advert.borders:
            sits = border.leader in sitting and sitting[border.leader][1] is member.link
            rank = sits and border.link_time_s >= LEAST_LINK_TIME_S, border.link_time_s
            if border.leader not in best or rank > best[border.leader][0]:
                best[border.leader] = rank, border, member.link
    return {other: (border, link) for other, (_, border, link) in best.items() if other != leader}


class Exits:
    """A node's ways towards other clusters, as they stand at one instant."""

    def __init__(
        self,
        centre: Forecast | None,
        kinds: Iterable[Iterable[tuple[Border, Link]]],
        to_leader: Link | None,
        now: float,
    ) -> None:
        """`centre` is the motion of its own leader, and `kinds` are in order of preference."""
        self._centre = centre.position_at(now) if centre else None
        self._kinds = [
            [(border.motion.position_at(now), link) for border, link in kind] for kind in kinds
        ]
        self._to_leader = to_leader

    def towards(self, target: Vector) -> list[tuple[float, Link]]:
        """The links that make progress, each with the metres left from the leader behind it."""
        to_beat = dist(self._centre, target) if self._centre else FAR_M
        for kind in self._kinds:
            if closer := [
                (m, link) for place, link in kind if (m := dist(place, target)) < to_beat
            ]:
                return sorted(closer, key=itemgetter(0))
        return [(to_beat, self._to_leader)] if self._to_leader else []
