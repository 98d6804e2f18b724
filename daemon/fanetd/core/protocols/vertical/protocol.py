"""`vertical` on board: a drone reports what it hears, and routes as it is assigned.

For a destination that no assignment covers, it uses the standby routes. They never stand in for
an assigned next hop that has gone, since a standby hop may be assigned to send the packet back.
"""

from __future__ import annotations

from ipaddress import IPv4Address
from math import inf
from typing import TYPE_CHECKING, ClassVar

from fanetd.core.links.link import Link
from fanetd.core.protocols.base import Protocol, Role
from fanetd.core.protocols.common.routes import replace_routes
from fanetd.core.protocols.common.surroundings import speed
from fanetd.core.protocols.vertical.controller import VerticalController
from fanetd.core.protocols.vertical.messages import (
    EPOCHS,
    TOPIC,
    Assignment,
    Report,
    unpack_assignment,
)
from fanetd.core.protocols.vertical.planes import PlaneChoice
from fanetd.core.protocols.vertical.planner import Duty
from fanetd.core.protocols.vertical.policies import VerticalPolicy
from fanetd.core.protocols.vertical.settings import PLANES
from fanetd.core.protocols.vertical.standby import Standby
from fanetd.core.protocols.vertical.survey import EPOCH_S

if TYPE_CHECKING:
    from fanetd.core.node import Node

HELLO_INTERVAL_S = 1.0
ASSIGNMENT_LIFE_S = 3 * EPOCH_S
REPORT_LEAD_S = (0.15, 0.5)
ASK_AGAIN_S = 0.6
OVERTAKEN_BY = (1, 2)
LEAST_DELIVERY = 0.5
ROLES: dict[Duty, Role] = {Duty.MEMBER: "member", Duty.HEAD: "leader"}

_POLICIES = "fanetd.core.protocols.vertical.policies"


class Vertical(Protocol):
    name = "vertical"
    policies: ClassVar[dict[str, str]] = {
        "dqn": f"{_POLICIES}:Dqn",
        "qtable": f"{_POLICIES}:Table",
        "random": f"{_POLICIES}:AtRandom",
        "optimal": f"{_POLICIES}:Optimal",
        "shortest": f"{_POLICIES}:Shortest",
    }
    policy_base = VerticalPolicy
    controller = VerticalController
    airtime_ms_per_s = 5.0
    probes_links = False

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._plane = PlaneChoice(node.settings.vertical)
        self._standby = Standby(node.address)
        self._assignment: Assignment | None = None
        self._assigned: dict[int, int] = {}
        self._assigned_at = -inf
        node.tree.join(TOPIC, self.on_order)

    def hello(self, room: int, now: float) -> bytes:
        if self.deadline == inf:
            self.deadline = now + self.node.rng.uniform(0, EPOCH_S)
        self._plane.observe(speed(self.node.links.own_motion), now)
        self._standby.forget_all_but(self.node.links.live)
        self._route(now)
        return self._standby.announce(room)

    def hello_interval(self, now: float) -> float:
        return HELLO_INTERVAL_S

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        self._standby.hear(link, payload)

    def on_link_change(self, link: Link, now: float) -> None:
        if link.in_use or link.address in self._assigned.values():
            self._route(now)

    def on_timer(self, now: float) -> None:
        # The next assignment puts this off, unless it is lost.
        self.deadline = now + (ASK_AGAIN_S if self._assignment else EPOCH_S)
        node, motion = self.node, self.node.links.own_motion
        links = {a.address: (a.delivery, a.lifetime(motion, now)) for a in self._sound_links(now)}
        state = node.vitals.battery, node.vitals.queue, self._plane.speed
        epoch = self._assignment.epoch if self._assignment else 0
        report = Report(now, epoch, self._plane.plane, *state, motion, links)
        node.tree.report(TOPIC, report.pack(), now)

    def on_order(self, payload: bytes, now: float) -> None:
        assignment, held = unpack_assignment(payload), self._assignment
        if held and (held.epoch - assignment.epoch) % EPOCHS in OVERTAKEN_BY:
            return
        self._assignment, self._assigned = assignment, assignment.routes()
        self._assigned_at = now - assignment.age
        self.role = ROLES.get(assignment.duty, "gateway")
        # Just before the next plan, which is then fresh, as is the way back to this node.
        report_at = self._assigned_at + EPOCH_S - self.node.rng.uniform(*REPORT_LEAD_S)
        self.deadline = report_at if report_at > now else now + ASK_AGAIN_S
        self._route(now)

    def _sound_links(self, now: float) -> list[Link]:
        return [link for link in self.node.usable_links(now) if link.delivery >= LEAST_DELIVERY]

    def _route(self, now: float) -> None:
        node, links = self.node, {link.address: link for link in self._sound_links(now)}
        if now - self._assigned_at > ASSIGNMENT_LIFE_S:
            self._assignment, self._assigned, self.role = None, {}, None
        self._standby.choose(list(links.values()), now)
        routes: dict[int, Link | None] = {**self._standby.next_hops}
        for destination, next_hop in self._assigned.items():
            routes[destination] = links.get(next_hop) or links.get(destination)
        if (ground := node.tree.root) and not routes.get(ground):
            routes[ground] = node.tree.parent(now)
        replace_routes(node, routes)

    def describe(self, now: float) -> dict[str, str]:
        lines: dict[str, str] = {"Plane": PLANES[self._plane.plane]}
        if held := self._assignment:
            lines["Cluster"] = f"{held.duty}, under {IPv4Address(held.head)}"
            age = now - self._assigned_at
            lines["Assignment"] = f"{len(self._assigned)} routes, {age:.1f} s old"
        return lines

    def warnings(self, now: float) -> list[str]:
        if self._assignment:
            return []
        cause = "there is no way to a ground node"
        if self.node.tree.root:
            cause = "`fanetd ground --protocol vertical` is not answering"
        return [f"routes are by hop count, with no clusters: {cause}"]
