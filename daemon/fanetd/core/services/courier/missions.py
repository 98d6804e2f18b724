"""Chooses as the carrier whoever should reach the depot first, going by their missions.

Each node follows its own mission ahead and tells its neighbours one number, its *wait*: the time
until it is in range of the depot. A pass that falls short counts too, at a price for each metre,
because the nearer a drone comes, the likelier it is to find a route or a better carrier there.
"""

from __future__ import annotations

import struct
from collections.abc import Collection
from math import dist, inf
from typing import TYPE_CHECKING

from fanetd.core.links.link import Link
from fanetd.core.motion.state import Forecast
from fanetd.core.wire.sections import BadFrame

if TYPE_CHECKING:
    from fanetd.core.node import Node

WAITS = struct.Struct("!HH")  # in seconds: its own, and the least among its neighbours
UNKNOWN = 0xFFFF

HORIZON_S, STEP_S = 300.0, 2.0
PLAN_EVERY_S = 5.0
SECONDS_PER_METRE_SHORT = 0.5
RANGE_TRUSTED = 0.9
UNLEARNED_RANGE_M = 100.0
WORTH_A_HOP_S = 4.0


class Missions:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._passes: list[tuple[float, float]] = []
        """Moments ahead, each with when a parcel should arrive if it is passed on then."""
        self._plan_at = -inf
        self._told = UNKNOWN
        self._heard: dict[Link, tuple[int, int]] = {}

    def hello(self, depot: Forecast | None, willing: Collection[Link], now: float) -> bytes:
        if depot is None or self._node.links.own_motion is None:
            self._passes, self._plan_at = [], -inf
        elif now >= self._plan_at:
            self._plan(depot, now)
        self._heard = {link: waits for link, waits in self._heard.items() if link.due < inf}
        arrival = next((then for time, then in self._passes if time >= now), inf)
        self._told = round(min(UNKNOWN, arrival - now))
        nearby = [waits[0] for link, waits in self._heard.items() if link in willing]
        return WAITS.pack(self._told, min(nearby, default=UNKNOWN))

    def on_hello(self, link: Link, payload: bytes) -> None:
        if len(payload) != WAITS.size:
            raise BadFrame("malformed")
        self._heard[link] = WAITS.unpack(payload)

    def next_carrier(self, willing: Collection[Link]) -> Link | None:
        """A neighbour that is no better than we are may be the way to one that is."""
        best, least = None, self._told - WORTH_A_HOP_S
        for link in willing:
            own, nearby = self._heard.get(link, (UNKNOWN, UNKNOWN))
            if (wait := min(own, nearby + WORTH_A_HOP_S)) < least:
                best, least = link, wait
        return best

    def _plan(self, depot: Forecast, now: float) -> None:
        curve, place = self._node.radio.curve, depot.position_at(now)
        reach = RANGE_TRUSTED * curve.reach if curve.known else UNLEARNED_RANGE_M
        self._passes, self._plan_at, soonest = [], now + PLAN_EVERY_S, inf
        for time, position in reversed(self._node.tracker.path(now, HORIZON_S, STEP_S)):
            short = max(0.0, dist(position, place) - reach)
            soonest = min(soonest, time + short * SECONDS_PER_METRE_SHORT)
            self._passes.append((time, soonest))
        self._passes.reverse()
