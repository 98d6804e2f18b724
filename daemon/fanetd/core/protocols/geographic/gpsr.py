"""GPSR (Karp and Kung, 2000). Its routes are greedy; perimeter mode needs state in each packet."""

from __future__ import annotations

from math import dist
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from fanetd.core.links.link import Link
from fanetd.core.motion.state import Vector
from fanetd.core.protocols.geographic.base import HOP_LIMIT, Geographic, Progress
from fanetd.core.protocols.geographic.perimeter import Walk, flatten, step
from fanetd.core.protocols.packets import Hop
from fanetd.core.wire.sections import BadFrame

if TYPE_CHECKING:
    from fanetd.core.node import Node

GREEDY_HEADER_BYTES = 14  # mode, hops and a position
PERIMETER_HEADER_BYTES = GREEDY_HEADER_BYTES + 32  # two more points, an edge and the last node


class Header(Struct, frozen=True, gc=False):
    target: Vector
    hops: int = 0
    walk: Walk | None = None
    sender: int = 0


class Gpsr(Geographic):
    name = "gpsr"

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._failed: set[int] = set()

    def hello(self, room: int, now: float) -> bytes:
        self._failed &= self.node.links.known.keys()
        self.look_around(now)
        self.set_routes(now)
        return b""

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        if payload:
            raise BadFrame("malformed")
        self._failed.discard(link.address)

    def is_neighbour(self, link: Link, now: float) -> bool:
        return link.address not in self._failed and super().is_neighbour(link, now)

    def scores(self, destination: int, progress: Progress, now: float) -> dict[Link, float]:
        return progress

    def on_acknowledgement(
        self, link: Link, destination: int, delay: float | None, now: float
    ) -> None:
        if delay is None:
            self._failed.add(link.address)

    def forward(self, destination: int, header: Header | None, now: float) -> Hop | None:
        self.look_around(now)
        if direct := self.neighbours.get(destination):
            return Hop(direct, None, GREEDY_HEADER_BYTES)
        target = header.target if header else self.target(destination, now)
        if not (target and self.here):
            return None
        header = header or Header(target)
        if header.hops >= HOP_LIMIT:
            return None
        is_round = header.walk is None or dist(self.here, target) < header.walk.began_from_m
        if is_round and (closer := self.closer(target)):
            link = self.choose_route(destination, closer, now)
            return Hop(link, Header(target, header.hops + 1), GREEDY_HEADER_BYTES)
        return self._walk_on(structs.replace(header, walk=None) if is_round else header, self.here)

    def _walk_on(self, header: Header, position: Vector) -> Hop | None:
        target, own = header.target, self.node.address
        here = flatten(position, target)
        around = {link.address: flatten(place, target) for link, place in self.places.items()}
        walk = header.walk or Walk(here, dist(position, target), here)
        if header.walk and header.sender in around:  # our own view of it, so that angles agree
            walk = structs.replace(walk, came_from=around[header.sender])
        if (taken := step(walk, own, here, around)) is None:
            return None
        onward = Header(target, header.hops + 1, taken[1], own)
        return Hop(self.neighbours[taken[0]], onward, PERIMETER_HEADER_BYTES)
