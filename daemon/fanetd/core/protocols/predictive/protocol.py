"""When `predictive` thinks and speaks: on every hello, and early when it matters."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from fanetd.core.links.link import Link
from fanetd.core.policies.base import Candidates
from fanetd.core.protocols.base import Protocol
from fanetd.core.protocols.predictive.advert import (
    NONE,
    PATH,
    Advert,
    unpack_advert,
)
from fanetd.core.protocols.predictive.announcer import Announcer
from fanetd.core.protocols.predictive.routes import Plan, Routes
from fanetd.core.wire.addresses import MAX_NODES
from fanetd.core.wire.sections import BadFrame

if TYPE_CHECKING:
    from fanetd.core.node import Node

CALM_INTERVAL_S = 0.7
FAINT_SHARE = 0.5
FAILING, FAILING_INTERVAL_S = 0.3, 0.25
SEEKING_INTERVAL_S = 0.12
CUTS_THAT_HALVE_THE_INTERVAL = 0.01  # per link and second
URGENT = 0.1
WORTH_REPEATING, REPEAT_AFTER_S = 0.6, 0.12
REVIEW_DELAY_S = (0.002, 0.018)
QUIET_S = 0.06  # after a review that found nothing, so that a storm of news costs little CPU
FORGET_AFTER_S = 300.0
TIDY_EVERY_S = 10.0


class Predictive(Protocol):
    name = "predictive"
    carries_by_mission = True

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._routes = Routes(node.address, node.policy)
        self._adverts: dict[int, Advert] = {}
        self._plan: Plan | None = None
        self._announcer = Announcer()
        self._served: dict[int, list[int]] = {}
        self._missing = 0
        self._repeat = False
        self._lost_at: dict[int, float] = {}
        self._tidy_at = 0.0
        self._quiet_until = 0.0

    def hello(self, room: int, now: float) -> bytes:
        if now >= self._tidy_at:
            self._tidy(now)
        plan = self._plan if self._plan and self._plan.time == now else self._make_plan(now)
        self._plan, self.deadline = None, inf
        self._repeat = plan.change > WORTH_REPEATING
        if plan.change > URGENT:
            self._announcer.news = (self._announcer.news + 1) % 256
        changes = self._routes.commit(plan)
        for destination, next_hop in changes:
            self.node.set_route(destination, self.node.links.known.get(next_hop or 0))
        if changes:
            self._index_routes()
        return self._announcer.announce(plan, self._routes.roster, self._routes.own_place, room)

    def hello_interval(self, now: float) -> float:
        """Hellos come faster after big news, and while a next hop is faint or about to fail."""
        if self._repeat:  # in case it was lost
            return REPEAT_AFTER_S
        faintest = 1.0
        for link in self.node.links.live:
            if link.address in self._served:
                if link.delivery - link.delivery_ahead > FAILING:
                    return FAILING_INTERVAL_S
                if link.hello_chance < faintest:
                    faintest = link.hello_chance
        if self.node.radio.curve.has_hard_edge:
            return CALM_INTERVAL_S  # misses are collisions, and more hellos would cause more
        return CALM_INTERVAL_S * max(FAINT_SHARE, faintest)

    def beacon_interval(self, now: float) -> float:
        """Beacons come faster where links are often cut, and when cut off from the swarm."""
        reachable = len(self.node.routes)
        if reachable <= self._missing:
            return SEEKING_INTERVAL_S * (1 + reachable / 2)
        return CALM_INTERVAL_S / (1 + self.node.radio.cuts_per_s / CUTS_THAT_HALVE_THE_INTERVAL)

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        previous = self._adverts.get(link.address) if link.hellos_heard > 1 else None
        advert = unpack_advert(payload, previous)
        if link.hellos_heard <= 2:  # a new neighbour has nothing to lay an update over
            self._announcer.send_whole_next()
        grown = advert.roster != self._routes.roster.packed and self._enrol(advert)
        if link.address not in self._routes.roster.places:
            raise BadFrame("too_many_nodes")
        self._adverts[link.address] = advert
        if grown or not previous or previous.news != advert.news or self._loops(link, advert):
            self.on_link_change(link, now)

    def on_link_change(self, link: Link, now: float) -> None:
        # Neighbours react to the same event, so each waits a random moment and may hear
        # another's answer first.
        if link.in_use or self._routes.could_be_better:
            start = now if link.in_use and link.blocked else max(now, self._quiet_until)
            if start + REVIEW_DELAY_S[1] < self.deadline:
                self.deadline = start + self.node.rng.uniform(*REVIEW_DELAY_S)

    def candidates(self, now: float) -> Candidates | None:
        return self._make_plan(now).candidates

    def on_timer(self, now: float) -> None:
        allowed_at = self.node.earliest_hello(now)
        if allowed_at > now:
            self.deadline = allowed_at
            return
        self._plan = plan = self._make_plan(now)
        # A node that is known only by a beacon may be the way to those that are missing.
        curious = self._missing and not all(link.hellos_heard for link in self.node.links.live)
        if curious:
            self._announcer.send_whole_next()
        if curious or plan.change > URGENT or plan.gain() > URGENT:
            self.node.send_hello(now)
        else:
            self._quiet_until = now + QUIET_S
        self._plan = None

    def _make_plan(self, now: float) -> Plan:
        roster = self._routes.roster.packed
        links = [link for link in self.node.usable_links(now) if link.address in self._adverts]
        tables = [self._adverts[link.address].aligned(roster) for link in links]
        return self._routes.plan(links, tables, now)

    def _loops(self, link: Link, advert: Advert) -> bool:
        """Whether the neighbour sends back through us anything that we send to it."""
        served = self._served.get(link.address)
        if not served:
            return False
        table, own = advert.aligned(self._routes.roster.packed), self._routes.own_place
        width = len(self._routes.roster.addresses)
        paths = table[PATH * width :]
        return own in paths and any(own in paths[place::width] for place in served)

    def _enrol(self, advert: Advert) -> bool:
        known = self._routes.roster.places
        new = [a for a in advert.reachable() if a not in known and self.node.accepts(a)]
        new = new[: MAX_NODES - len(known)]
        if new:
            self._change_roster({*known, *new})
        return bool(new)

    def _change_roster(self, addresses: set[int]) -> None:
        self._routes.change_roster(addresses)
        self._plan = None
        self._announcer.send_whole_next()
        self._index_routes()

    def _index_routes(self) -> None:
        addresses = self._routes.roster.addresses
        self._served = {}
        next_hops = self._routes.table[PATH].tobytes()
        for place, next_hop in enumerate(next_hops):
            if next_hop != NONE:
                self._served.setdefault(addresses[next_hop], []).append(place)
        self._missing = next_hops.count(NONE) - 1

    def _tidy(self, now: float) -> None:
        self._tidy_at = now + TIDY_EVERY_S
        neighbours = self.node.links.known
        self._adverts = {a: advert for a, advert in self._adverts.items() if a in neighbours}
        known = {*self._routes.roster.addresses} - {self.node.address}
        lost = known - self.node.routes.keys() - neighbours.keys()
        self._lost_at = {address: self._lost_at.get(address, now) for address in lost}
        if departed := {a for a, since in self._lost_at.items() if now - since > FORGET_AFTER_S}:
            self._change_roster(known - departed)
