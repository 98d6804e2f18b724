"""Gateways, and greedy routing from cluster to cluster.

A packet crosses into another cluster only if that one's leader is strictly closer to the
destination, so tables that agree cannot loop. Where no such cluster is in reach there is no route.
"""

from collections.abc import Iterable, Mapping
from math import dist, inf

from fanetd.core.links.link import Link
from fanetd.core.motion.state import Forecast, Vector
from fanetd.core.protocols.clusters.election import LEAST_LINK_TIME_S
from fanetd.core.protocols.clusters.messages import MAX_BORDERS, Border
from fanetd.core.protocols.clusters.neighbours import Neighbour, Neighbours

Exit = tuple[Vector, Link]
"""Where another cluster's leader is, and the link that leads towards it."""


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


def next_hops(
    destinations: Mapping[int, Forecast],
    centre: Forecast | None,
    ways_out: Iterable[Iterable[tuple[Border, Link]]],
    fallback: Link | None,
    now: float,
) -> dict[int, Link]:
    """Of `ways_out`, the first kind that makes progress from `centre` is taken."""
    here = centre.position_at(now) if centre else None
    kinds = [[(border.motion.position_at(now), link) for border, link in each] for each in ways_out]
    hops = {}
    for address, motion in destinations.items():
        target = motion.position_at(now)
        to_beat = dist(here, target) if here else inf
        found = (_closest(exits, target, to_beat) for exits in kinds)
        if link := next(filter(None, found), fallback):
            hops[address] = link
    return hops


def _closest(exits: list[Exit], target: Vector, to_beat: float) -> Link | None:
    best = None
    for position, link in exits:
        if (distance := dist(position, target)) < to_beat:
            to_beat, best = distance, link
    return best
