"""The swarm as plain data, for the page and for users' own tools. See docs/ground.md."""

from collections import defaultdict
from ipaddress import IPv4Address
from typing import Any

import numpy as np
import pymap3d

from fanetd.ground.logic.dispatcher import Dispatcher
from fanetd.ground.logic.forecast import AHEAD_S, HORIZON_S, learned_range
from fanetd.ground.logic.report import ModelReport
from fanetd.ground.logic.sighting import Sighting

VERSION = 1
PATH_AHEAD_S = AHEAD_S[::3]
LOW_BATTERY_PERCENT = 20

Degrees = tuple[float, float, int]


def describe_swarm(dispatcher: Dispatcher, now: float) -> dict[str, Any]:
    fresh, cut_offs = dispatcher.fresh(now), dispatcher.cut_offs(now)
    paths = _paths(dispatcher.nodes, now)
    return {
        "version": VERSION,
        "range_m": learned_range(fresh),
        "horizon_s": HORIZON_S,
        "nodes": [
            {"address": name(address), "is_ground": address in dispatcher.ground}
            | _describe_node(node, paths.get(address, []), now)
            | {
                "cut_off_in_s": cut_offs.get(address),
                "route": _route(fresh, dispatcher.ground, address),
            }
            for address, node in sorted(dispatcher.nodes.items())
        ],
        "links": _describe_links(fresh, now),
        "warnings": _warnings(dispatcher, fresh),
        "refused": dict(dispatcher.refused),
    }


def name(address: int) -> str:
    return str(IPv4Address(address))


def _paths(nodes: dict[int, Sighting], now: float) -> dict[int, list[Degrees]]:
    """A silent node is shown where it last was, not where it meant to go."""
    places = {
        address: node.places(
            np.array([node.heard_at]) if node.is_stale(now) else now + PATH_AHEAD_S
        )
        for address, node in nodes.items()
        if node.is_placed
    }
    if not places:
        return {}
    # A call costs about as much for one place as for all.
    rows = np.column_stack(pymap3d.ecef2geodetic(*np.vstack([*places.values()]).T)).tolist()
    rounded = ((round(north, 6), round(east, 6), round(up)) for north, east, up in rows)
    return {address: [next(rounded) for _ in each] for address, each in places.items()}


def _describe_node(node: Sighting, path: list[Degrees], now: float) -> dict[str, Any]:
    report, is_stale = node.report, node.is_stale(now)
    return {
        "age_s": round(now - node.heard_at, 1),
        "stale": is_stale,
        "position": path[0] if path else None,
        "path": path[1:],
        "system_id": report.system_id,
        "mode": report.mode,
        "battery": None if report.battery is None else report.battery / 100,
        "model": describe_model(report.model),
    }


def describe_model(model: ModelReport | None) -> dict[str, Any] | None:
    if not model:
        return None
    return {
        "id": model.flying,
        "source": model.source,
        "pushed": model.pushed,
        "saved": model.is_saved,
    }


def _route(fresh: dict[int, Sighting], ground: set[int], to: int) -> list[str] | None:
    """The shortest chain of next hops from a ground node, if one arrives."""
    routes = []
    for start in sorted(ground):
        route = [start]
        while route[-1] != to and route[-1] in fresh:
            if (via := fresh[route[-1]].routes.get(to)) is None or via in route:
                break
            route.append(via)
        if route[-1] == to:
            routes.append([*map(name, route)])
    return min(routes, key=len, default=None)


def _describe_links(fresh: dict[int, Sighting], now: float) -> list[dict[str, Any]]:
    """Each link once, as the end that thinks less of it sees it."""
    views = sorted(
        (link.delivery, link.lifetime_s is None, link.lifetime_s, address, peer)
        for address, node in fresh.items()
        for peer, link in node.links.items()
    )
    links: dict[frozenset[int], dict[str, Any]] = {}
    for delivery, _, lifetime, address, peer in views:
        age = round(now - fresh[address].heard_at)
        links.setdefault(
            frozenset((address, peer)),
            {
                "ends": [name(address), name(peer)],
                "delivery": delivery / 100,
                "lifetime_s": lifetime and max(0, lifetime - age),
                "state": fresh[address].links[peer].fault or "up",
            },
        )
    return list(links.values())


def _warnings(dispatcher: Dispatcher, fresh: dict[int, Sighting]) -> list[str]:
    tellers, vehicles = defaultdict(list), defaultdict(list)
    for address, node in sorted(fresh.items()):
        battery = node.report.battery
        is_low = battery is not None and battery <= LOW_BATTERY_PERCENT
        for warning in node.report.warnings + ["the battery is low"] * is_low:
            tellers[warning].append(name(address))
        if node.report.system_id:
            vehicles[node.report.system_id].append(name(address))
    warnings = [
        f"two vehicles have system id {system}: {' and '.join(addresses)}"
        for system, addresses in vehicles.items()
        if len(addresses) > 1
    ]
    warnings += [f"{', '.join(addresses)}: {text}" for text, addresses in tellers.items()]
    warnings += [
        f"{name(address)} has a different key of its own than when it was first heard"
        for address in sorted(dispatcher.roster.changed)
    ]
    if fresh and not dispatcher.ground & fresh.keys():
        warnings.append(
            "no ground node is reporting, so there are no routes and no forecast: "
            "check `nodes` here, and `[mqtt]` in that node's configuration"
        )
    return warnings
