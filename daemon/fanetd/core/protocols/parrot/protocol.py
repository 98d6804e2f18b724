"""PARRoT: every node floods a chirp, and each copy says how good its sender is as a way back.

A node's own chirp is its hello, which is also its tick. Other nodes' chirps go on as messages.
Nothing proves the routes free of loops. Values shrink with every hop, and a neighbour that routes
through us is no candidate, so a loop lasts only until values catch up or entries expire.
"""

from __future__ import annotations

from math import inf, log
from typing import TYPE_CHECKING, ClassVar

from fanetd.core.links.link import Link
from fanetd.core.motion.state import link_expiry
from fanetd.core.protocols.base import Protocol
from fanetd.core.protocols.common.surroundings import is_two_way, known_range_m
from fanetd.core.protocols.parrot import metrics
from fanetd.core.protocols.parrot.chirps import (
    FIRST_TTL,
    NO_NEXT_HOP,
    SEQUENCES,
    Chirp,
    Sender,
    pack_chirps,
    unpack_chirps,
)
from fanetd.core.protocols.parrot.relay import Relay
from fanetd.core.protocols.parrot.table import Neighbour, QTable

if TYPE_CHECKING:
    from fanetd.core.node import Node

RELAY_DELAY_S = 0.01
FRAMES_REMEMBERED = 200
WORRYING_SHARE_BEYOND = 0.25
LEAST_WORTH = 1e-300


class Parrot(Protocol):
    name = "parrot"
    policies: ClassVar[dict[str, str]] = {}
    airtime_ms_per_s = 100.0
    probes_links = False
    updates_on_timer: ClassVar[bool] = False

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._settings = settings = node.settings.parrot
        self.table = QTable(settings.prototype(None), settings.horizon_s, self.updates_on_timer)
        self._own = Sender(metrics.LEAST_COHESION, None)
        self._sequence = 0
        self._neighbours: dict[int, Neighbour] = {}
        self._earlier_neighbours: set[int] = set()
        self._relay = Relay()
        self._relay_at = inf
        self._route_ends: dict[int, float] = {}
        self._share_beyond = 0.0

    def hello(self, room: int, now: float) -> bytes:
        self._tick(now)
        self._sequence = (self._sequence + 1) % SEQUENCES
        chirp = Chirp(self.node.address, NO_NEXT_HOP, 1.0, self._sequence, FIRST_TTL)
        return pack_chirps(self._own, [chirp], room, now)[0]

    def hello_interval(self, now: float) -> float:
        return self._settings.chirp_interval_s

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        self.on_message(link, payload, now)

    def on_message(self, link: Link, payload: bytes, now: float) -> None:
        said, chirps = unpack_chirps(payload, now)
        if not is_two_way(link):
            return
        neighbour = self._hear(link, said, now)
        for chirp in chirps:
            if not self.node.accepts(chirp.originator):
                continue
            if chirp.next_hop == self.node.address:
                self._drop(chirp.originator, link, now)
            elif self.table.take(chirp, neighbour, now):
                self._pass_on(chirp, link, now)

    def on_link_change(self, link: Link, now: float) -> None:
        if link.address in self._neighbours and not is_two_way(link):
            del self._neighbours[link.address]
            for destination in self.table.entries:
                self._drop(destination, link, now)

    def on_timer(self, now: float) -> None:
        if now >= self._relay_at:
            self._relay_at = inf
            for payload in pack_chirps(self._own, self._relay.take(), self.node.message_room, now):
                self.node.send_message(payload, None, now)
        for destination in [each for each, end in self._route_ends.items() if end <= now]:
            self._route(destination, now)
        self.deadline = min(self._relay_at, min(self._route_ends.values(), default=inf))

    def rank(self, destination: int, now: float) -> dict[Link, float]:
        """The score of a next hop is -ln Q."""
        return {
            entry.neighbour.link: -log(max(LEAST_WORTH, self.table.worth(entry, now)))
            for entry in self.table.entries.get(destination, {}).values()
            if self.table.is_valid(entry, now)
        }

    def describe(self, now: float) -> dict[str, str]:
        reach = self._reach()
        return {"Links end at": f"{reach:.0f} m" if reach < inf else ""}

    def warnings(self, now: float) -> list[str]:
        if self._own.motion is None:
            return [f"{self.name} has no position, so it cannot predict when links end"]
        if self._share_beyond > WORRYING_SHARE_BEYOND:
            return [
                f"{self._share_beyond:.0%} of chirps come from beyond {self._reach():.0f} m, "
                "and are not used: check `routing.parrot.range_m`"
            ]
        return []

    def _tick(self, now: float) -> None:
        node, horizon_s = self.node, self._settings.horizon_s
        node.usable_links(now)  # keeps the figures in `fanetd status` fresh
        for each in list(self._neighbours.values()):
            self.on_link_change(each.link, now)
        self._neighbours = {
            address: each
            for address, each in self._neighbours.items()
            if now - each.heard_at < horizon_s
        }
        path = node.tracker.path(now, horizon_s) if node.settings.use_position else []
        present = set(self._neighbours)
        cohesion = metrics.cohesion(present, self._earlier_neighbours)
        self._own, self._earlier_neighbours = Sender(cohesion, metrics.mean_motion(path)), present
        for neighbour in self._neighbours.values():
            self._predict(neighbour, now)
        self.table.commit(now)
        self._relay.forget_before(now - horizon_s)
        for destination in sorted({*self.table.entries, *node.routes}):
            self._route(destination, now)

    def _reach(self) -> float:
        """r_TX + r_b. With no range yet, no link is expected to end."""
        radio_range = self._settings.range_m or known_range_m(self.node) or inf
        return radio_range + self.table.prototype.range_budget_m

    def _predict(self, neighbour: Neighbour, now: float) -> None:
        own, other, reach = self._own.motion, neighbour.said.motion, self._reach()
        lasts = link_expiry(own, other, reach, now) if own and other and reach < inf else inf
        neighbour.leaves_at = now + lasts

    def _hear(self, link: Link, said: Sender, now: float) -> Neighbour:
        neighbour = self._neighbours.get(link.address)
        if neighbour is None:
            neighbour = self._neighbours[link.address] = Neighbour(link, said, now)
        neighbour.said, neighbour.heard_at = said, now
        self._predict(neighbour, now)
        is_beyond = neighbour.leaves_at <= now
        self._share_beyond += (is_beyond - self._share_beyond) / FRAMES_REMEMBERED
        return neighbour

    def _pass_on(self, chirp: Chirp, link: Link, now: float) -> None:
        """Only the best next hop's copy goes on, carrying our own value."""
        destination = chirp.originator
        if not self.updates_on_timer:
            self._route(destination, now)
        if chirp.ttl <= 1 or len(self._neighbours) < 2:
            return
        best, worth = self.table.best(destination, self.node.routes.get(destination), now)
        if best and best.neighbour.link is link:
            onward = Chirp(destination, link.address, worth, chirp.sequence, chirp.ttl - 1)
            if self._relay.offer(onward, now) and self._relay_at == inf:
                self._relay_at = now + self.node.rng.uniform(0, RELAY_DELAY_S)
                self.deadline = min(self.deadline, self._relay_at)

    def _drop(self, destination: int, link: Link, now: float) -> None:
        self.table.drop(destination, link.address)
        if self.node.routes.get(destination) is link:
            self._route(destination, now)

    def _route(self, destination: int, now: float) -> None:
        """A route ends when its link is predicted to, and the next best then takes over."""
        best, _ = self.table.best(destination, self.node.routes.get(destination), now)
        self.node.set_route(destination, best.neighbour.link if best else None)
        if best and best.neighbour.leaves_at < now + self._settings.horizon_s:
            self._route_ends[destination] = best.neighbour.leaves_at
            self.deadline = min(self.deadline, best.neighbour.leaves_at)
        else:
            self._route_ends.pop(destination, None)
