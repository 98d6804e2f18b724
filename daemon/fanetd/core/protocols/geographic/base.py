"""What the geographic protocols share: who is near, who makes progress, and kernel routes.

A route goes only to a neighbour that is closer to the destination, so routes cannot loop while
nodes agree on positions. At a dead end the route is withdrawn.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection
from math import dist
from typing import TYPE_CHECKING, ClassVar

from fanetd.core.links.link import Link
from fanetd.core.motion.state import Vector
from fanetd.core.protocols.common.routes import replace_routes
from fanetd.core.protocols.common.surroundings import known_range_m
from fanetd.core.protocols.packets import PacketProtocol
from fanetd.core.services.locations import Locations

if TYPE_CHECKING:
    from fanetd.core.node import Node

UNLEARNED_RANGE_M = 250.0
HOP_LIMIT = 32
MOST_DOUBT = 0.9

Progress = dict[Link, float]
"""How many metres closer to a destination each neighbour is than this node."""


class Geographic(PacketProtocol):
    policies: ClassVar[dict[str, str]] = {}
    probes_links = False
    airtime_ms_per_s = 10.0

    usual_hello_s: ClassVar[float] = 1.0
    hellos_to_expiry: ClassVar[float] = 4.5

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.settings = node.settings.geographic
        self.locations = node.add_service(Locations(node, self.settings.ground_only))
        self.hello_s = self.settings.hello_s or self.usual_hello_s
        # As of the last `look_around`.
        self.here: Vector | None = None
        self.neighbours: dict[int, Link] = {}
        self.places: dict[Link, Vector] = {}

    @abstractmethod
    def scores(self, destination: int, progress: Progress, now: float) -> dict[Link, float]:
        """For each of these neighbours, as a next hop. The highest wins."""

    def choose_route(self, destination: int, progress: Progress, now: float) -> Link:
        scores = self.scores(destination, progress, now)
        return max(scores, key=scores.__getitem__)

    def choose_relay(self, destination: int, progress: Progress, now: float) -> Link:
        """For one packet or one handful of parcels, where a protocol may explore."""
        return self.choose_route(destination, progress, now)

    def own_place(self, now: float) -> Vector | None:
        motion = self.node.links.own_motion
        return motion.position_at(now) if motion else None

    def place_of(self, link: Link, now: float) -> Vector | None:
        """Where its last hello put it. None keeps a neighbour from being a relay."""
        return link.motion.position_at(link.motion.time) if link.motion else None

    def is_neighbour(self, link: Link, now: float) -> bool:
        is_two_way = link.hellos_heard > 0 and max(link.deaf, link.blocked) <= MOST_DOUBT
        return is_two_way and now - link.heard_at < self.hellos_to_expiry * self.hello_s

    @property
    def range_m(self) -> float:
        known = self.settings.range_m or known_range_m(self.node)
        return known or max(UNLEARNED_RANGE_M, 1.2 * self.node.radio.curve.furthest)

    def look_around(self, now: float) -> None:
        self.here = self.own_place(now)
        live = self.node.links.live
        self.neighbours = {link.address: link for link in live if self.is_neighbour(link, now)}
        self.places = {
            link: place for link in self.neighbours.values() if (place := self.place_of(link, now))
        }

    def target(self, destination: int, now: float) -> Vector | None:
        motion = self.locations.find(destination, now)
        return motion.position_at(now) if motion else None

    def destinations(self, now: float) -> list[int]:
        """Those whose position is known, the ground first."""
        ground, known = self.locations.ground(now), self.locations.known(now)
        return sorted(known, key=lambda address: address not in ground)

    def progress(self, target: Vector | None) -> Progress:
        """Of every neighbour, those that lead away included."""
        if not (self.here and target):
            return {}
        remaining = dist(self.here, target)
        return {link: remaining - dist(place, target) for link, place in self.places.items()}

    def closer(self, target: Vector | None) -> Progress:
        return {link: metres for link, metres in self.progress(target).items() if metres > 0}

    def set_routes(self, now: float) -> None:
        """After `look_around`."""
        routes = dict(self.neighbours)
        for destination in self.destinations(now):
            if destination not in routes and (closer := self.closer(self.target(destination, now))):
                routes[destination] = self.choose_route(destination, closer, now)
        replace_routes(self.node, routes)

    def next_carrier(self, depot: int, willing: Collection[Link], now: float) -> Link | None:
        self.look_around(now)
        if direct := self.neighbours.get(depot):
            return direct if direct in willing else None
        closer = self.closer(self.target(depot, now))
        closer = {link: metres for link, metres in closer.items() if link in willing}
        return self.choose_relay(depot, closer, now) if closer else None

    def rank(self, destination: int, now: float) -> dict[Link, float]:
        self.look_around(now)
        if direct := self.neighbours.get(destination):
            return {direct: 0.0}
        scores = self.scores(destination, self.closer(self.target(destination, now)), now)
        return {link: -score for link, score in scores.items()}

    def describe(self, now: float) -> dict[str, str]:
        return {
            "Positions known": f"{len(self.locations.known(now))} nodes",
            "Range in use": f"{self.range_m:.0f} m",
            "Routes": "each leads closer to its destination, but may end short of it",
        }

    def warnings(self, now: float) -> list[str]:
        lacking = f"this node has no position, so {self.name} reaches only its neighbours"
        return [] if self.node.links.own_motion else [lacking]

    def hello_interval(self, now: float) -> float:
        return self.hello_s

    def on_link_change(self, link: Link, now: float) -> None:
        if link.in_use and not self.is_neighbour(link, now):
            self.look_around(now)
            self.set_routes(now)
