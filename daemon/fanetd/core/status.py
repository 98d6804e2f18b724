"""A node's state as plain data, for `fanetd status`."""

from copy import deepcopy
from ipaddress import IPv4Address, IPv4Network
from math import inf
from typing import Any

from fanetd.core.links.link import Link
from fanetd.core.motion.geodesy import to_geodetic
from fanetd.core.node import Node
from fanetd.core.ring.pointing import describe_pointing
from fanetd.core.services.courier.status import courier_warnings, describe_courier

ONE_WAY = "one-way: it does not hear us"


def describe_node(node: Node, now: float) -> dict[str, Any]:
    curve, motion = node.radio.curve, node.links.own_motion
    unanswering = node.gate.unanswering(now) - {link.address for link in node.links.live}
    return {
        "address": str(IPv4Address(node.address)),
        "interface": node.interface.name,
        "protocol": node.protocol.name,
        "protocol_state": node.protocol.describe(now),
        "tree": node.tree.describe(),
        "courier": node.courier and describe_courier(node.courier, now),
        "ring": node.ring and describe_pointing(node.ring, now),
        "position": motion and to_geodetic(motion.position_at(now)),
        "radio": {
            "hello_range_m": round(curve.reach) if curve.known else None,
            "data_range_m": round(curve.reach / node.radio.stretch.value) if curve.known else None,
            "cuts_per_link_minute": round(node.radio.cuts_per_s * 60, 2),
        },
        "neighbours": [describe_link(node, link, now) for link in node.links.live]
        + [_describe_unanswering(address) for address in sorted(unanswering)],
        "routes": [
            {"destination": str(IPv4Address(to)), "next_hop": str(IPv4Address(link.address))}
            for to, link in sorted(node.routes.items())
        ],
        "prefixes": [
            {"prefix": str(IPv4Network(prefix)), "next_hop": str(IPv4Address(next_hop))}
            for prefix, next_hop in sorted(node.prefixes.routes.items())
        ],
        "warnings": node.clones.warnings(now)
        + node.protocol.warnings(now)
        + (courier_warnings(node.courier, now) if node.courier else []),
        "hellos_sent": node.hellos_sent,
        "route_changes": node.route_changes,
        "control_airtime_s": round(node.budget.spent, 3),
        "dropped": dict(node.dropped),
    }


def explain_route(node: Node, destination: int, now: float) -> dict[str, Any]:
    """Every neighbour as a next hop to one node, the best first."""
    # Pricing links changes them, and asking why must not alter a decision.
    kept = node.policy, node.tracker, node.model, node.table, node.courier
    node = deepcopy(node, {id(each): each for each in kept})
    choices = node.protocol.candidates(now)
    offers: dict[Link, dict[str, float]] = {
        link: {"score": round(score, 4)}
        for link, score in node.protocol.rank(destination, now).items()
    }
    if choices and destination in choices.destinations:
        column, scores = choices.destinations.index(destination), node.policy.score(choices)
        offers = {
            link: {
                "score": round(scores.item(row, column), 4),
                "path_cost": round(cost, 4),
                "hops": choices.hops.item(row, column) + 1,
            }
            for row, link in enumerate(choices.links)
            if (cost := choices.path_cost.item(row, column)) < inf
        }
    no_offer = dict.fromkeys(("score", "path_cost", "hops"))
    chosen = node.routes.get(destination)
    return {
        "destination": str(IPv4Address(destination)),
        "next_hop": str(IPv4Address(chosen.address)) if chosen else None,
        "candidates": [
            describe_link(node, link, now) | no_offer | offers.get(link, {})
            for link in sorted(
                node.links.live, key=lambda each: offers.get(each, {}).get("score", inf)
            )
        ],
    }


def describe_link(node: Node, link: Link, now: float) -> dict[str, Any]:
    lifetime = link.lifetime(node.links.own_motion, now)
    return {
        "address": str(IPv4Address(link.address)),
        "state": _state(link),
        "distance_m": link.distance and round(link.distance),
        "hello_delivery": round(link.hello_chance, 3),
        "data_delivery": round(link.delivery, 3),
        "lifetime_s": None if lifetime is None or lifetime == inf else round(lifetime, 1),
        "signal_dbm": link.signal_dbm,
        "heard_s_ago": round(now - link.heard_at, 2),
    }


def _describe_unanswering(address: int) -> dict[str, Any]:
    unknown = dict.fromkeys(("distance_m", "lifetime_s", "signal_dbm", "heard_s_ago"))
    known = {"state": ONE_WAY, "hello_delivery": 0.0, "data_delivery": 0.0}
    return {"address": str(IPv4Address(address))} | known | unknown


def _state(link: Link) -> str:
    if link.blocked > 0.5:
        return "silent"
    if link.deaf > 0.5:
        return ONE_WAY
    if link.choked > 0.5:
        return "drops large packets"
    return "up" if link.delivery > 0.5 else "too weak for data"
