"""What a learned policy knows of a candidate. Training and flight both use this definition.

Every feature lies within -2 to 2, and is relative to the radio, so that a model carries over
to other ranges and speeds. One that is not known is 0. docs/learning.md explains each.
"""

from __future__ import annotations

from math import hypot, log
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fanetd.core.links.link import Link
from fanetd.core.model import ModelKind, Rows
from fanetd.core.motion.state import Forecast
from fanetd.core.policies.base import Candidates

if TYPE_CHECKING:
    from fanetd.core.node import Node

PATH_FEATURES = ("offered_cost", "hops", "is_destination")
LINK_FEATURES = (
    *("link_cost", "delivery", "delivery_fall", "hello_chance", "attempts"),
    *("is_placed", "length", "opening", "rise", "drift"),
    *("blocked", "refusing", "bias", "outbound_bias", "silence", "missed", "age", "returns"),
    *("heard_of_4", "heard_of_12", "heard_of_32"),
    *("signal", "signal_trend", "retries", "speed", "battery", "queue", "load"),
)
NODE_FEATURES = (
    *("own_speed", "own_rise", "own_queue", "own_load", "nearby_load", "neighbours"),
    *("cut_rate", "hard_edge", "softness", "crowding", "has_signal"),
)
NEXT_HOP = ModelKind("next-hop", PATH_FEATURES + LINK_FEATURES + NODE_FEATURES)

LIMIT = 2.0
# A cost c is given as (ln(c + COST_FLOOR) - COST_CENTRE) / COST_SPREAD.
COST_FLOOR, COST_CENTRE, COST_SPREAD = 0.001, -3.0, 3.0
SPEED_SCALE, SIGNAL_SCALE_DB, LOAD_GAIN = 30.0, 15.0, 4.0


def describe_links(node: Node, candidates: Candidates) -> Rows:
    """A row for each link, with 0 for the features of a path."""
    links, now, own = candidates.links, candidates.now, node.links.own_motion
    reach = node.radio.curve.reach
    rises = [_rise(own, link.motion) / reach if link.is_placed else 0.0 for link in links]
    shared = _of_node(node, links, rises)
    rows = [
        (0, 0, 0, *_of_link(link, own, rise, reach, now), *shared)
        for link, rise in zip(links, rises, strict=True)
    ]
    return np.array(rows, np.float32)


def describe(node: Node, candidates: Candidates, safe: NDArray[np.intp]) -> Rows:
    """A row for each of the `safe` candidates, which are places in the flattened matrices."""
    rows = describe_links(node, candidates).take(safe // len(candidates.destinations), 0)
    hops = candidates.hops.take(safe)
    rows[:, 0] = (np.log(candidates.offered.take(safe) + COST_FLOOR) - COST_CENTRE) / COST_SPREAD
    rows[:, 1] = hops / 5
    rows[:, 2] = hops == 0
    return np.minimum(np.maximum(rows, -LIMIT, out=rows), LIMIT, out=rows)


def _of_link(
    link: Link, own: Forecast | None, rise: float, reach: float, now: float
) -> tuple[float, ...]:
    history, other = link.history, link.motion
    length = opening = drift = signal = 0.0
    if link.is_placed and link.distance and own and other:
        length, opening = link.distance * link.handicap / reach, 8 * link.opening / reach
        drift = 8 * hypot(own.vx + other.vx, own.vy + other.vy, own.vz + other.vz) / reach
    if history.signal_dbm is not None:
        signal = (history.signal_dbm - link.radio.faintest_dbm) / SIGNAL_SCALE_DB
    return (
        (log(link.cost + COST_FLOOR) - COST_CENTRE) / COST_SPREAD,
        link.delivery,
        link.delivery - link.delivery_ahead,
        link.hello_chance,
        (link.attempts - 1) / 3,
        link.is_placed,
        length,
        opening,
        2 * rise,
        drift,
        link.blocked**0.5,
        max(link.deaf, link.choked),
        link.bias / 2,
        link.outbound_bias / 2,
        now - link.heard_at,
        link.missed / 3,
        log(1 + now - history.up_since) / 3,
        history.returns / 3,
        *history.shares_heard(link.missed),
        signal,
        history.signal_trend_db / 5,
        history.retries / 2,
        _speed(other),
        link.battery,
        link.queue,
        LOAD_GAIN * link.load,
    )


def _of_node(node: Node, links: list[Link], rises: list[float]) -> tuple[float, ...]:
    curve = node.radio.curve
    return (
        _speed(node.links.own_motion),
        -2 * sum(rises) / len(rises),
        node.vitals.queue,
        LOAD_GAIN * node.vitals.load,
        LOAD_GAIN * (node.vitals.load + sum([link.load for link in links])),
        log(len(links)) / 2,
        (log(node.radio.cuts_per_s) + 5) / 2,
        curve.has_hard_edge,
        3 * curve.softness,
        3 * (1 - curve.top + curve.sag),
        links[0].history.signal_dbm is not None,
    )


def _speed(motion: Forecast | None) -> float:
    return hypot(motion.vx, motion.vy, motion.vz) / SPEED_SCALE if motion else 0.0


def _rise(own: Forecast | None, other: Forecast | None) -> float:
    """How much further from the earth's centre the other is: near enough, how much higher."""
    return hypot(other.x, other.y, other.z) - hypot(own.x, own.y, own.z) if own and other else 0.0
