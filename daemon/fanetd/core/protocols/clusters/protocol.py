"""What the clustered protocols share. Each adds its merit, and its reasons to hold an election."""

from __future__ import annotations

from abc import abstractmethod
from ipaddress import IPv4Address
from math import inf
from typing import TYPE_CHECKING, ClassVar

from fanetd.core.links.link import Link
from fanetd.core.protocols.base import Protocol, Role
from fanetd.core.protocols.clusters import forwarding
from fanetd.core.protocols.clusters.election import Election
from fanetd.core.protocols.clusters.messages import (
    ACCEPT,
    CONNECT,
    MERIT,
    Advert,
    Border,
    Standing,
    unpack_advert,
    unpack_standing,
)
from fanetd.core.protocols.clusters.neighbours import Neighbour, Neighbours
from fanetd.core.protocols.common.routes import replace_routes
from fanetd.core.protocols.common.surroundings import is_two_way
from fanetd.core.services.locations import Locations
from fanetd.core.wire.sections import BadFrame

if TYPE_CHECKING:
    from fanetd.core.node import Node

REVIEW_DELAY_S = 0.05
GROUND_MERIT = -1e6  # the ground node is no drone, and leads only if no other will
MERIT_STEPS = 2**16  # on this grid a merit crosses the wire unchanged, so both ends see a tie


class Clustered(Protocol):
    policies: ClassVar[dict[str, str]] = {}
    airtime_ms_per_s = 12.0
    probes_links = False
    elects_on_demand: ClassVar[bool] = False
    """Whether a node with no leader in reach calls an election, and leads only by winning it."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.settings = node.settings.clusters
        self.interval_s = self.settings.hello_s
        self.role_changes = 0
        self.locations = node.add_service(Locations(node))
        self.neighbours = Neighbours(node)
        self.election = Election(self)
        self.dead_ends = 0
        """How many of the nodes whose position is known have no route."""
        self._gateways: dict[int, tuple[Border, Link]] = {}
        self._crossings: list[tuple[Border, Link]] = []
        self._borders: tuple[Border, ...] = ()
        self._last_role: Role | None = None
        self._review_at = inf
        self.began_at = -inf

    @abstractmethod
    def own_merit(self, now: float) -> float:
        """The highest leads."""

    def before_hello(self, now: float) -> None:
        return

    def next_duty(self) -> float:
        """When `on_duty` should next be called."""
        return inf

    def on_duty(self, now: float) -> None:
        return

    def merit(self, now: float) -> float:
        if self.node.settings.ground:
            return GROUND_MERIT
        return round(self.own_merit(now) * MERIT_STEPS) / MERIT_STEPS

    @property
    def leader(self) -> Neighbour | None:
        """None for a leader itself."""
        return self.neighbours.get(self.election.leader or 0)

    def members(self) -> list[Neighbour]:
        own = self.node.address
        return [each for each in self.neighbours.values() if each.standing.leader == own]

    def tell(self, kind: int, link: Link | None, now: float) -> None:
        self.node.send_message(bytes([kind]) + self._standing().pack(), link, now)
        if link is None and kind != MERIT:
            self._review_at = now

    def hello(self, room: int, now: float) -> bytes:
        if self.began_at == -inf:
            self.began_at = now
            self.election.begin(now)
        self._review(now)
        self.before_hello(now)
        self.plan()
        members = self.members() if self.election.leads else []
        return Advert(
            self._standing(),
            self.interval_s,
            self.leader.link.motion if self.leader else None,
            self._borders,
            tuple(sorted({link.address for _, link in self._gateways.values()})),
            tuple(sorted([each.link.address for each in members])),
        ).pack(room, now)

    def hello_interval(self, now: float) -> float:
        return self.interval_s

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        advert, known = unpack_advert(payload, now), self.neighbours.get(link.address)
        if not is_two_way(link):
            return
        self.neighbours[link.address] = Neighbour(link, advert, advert.standing)
        if not known or known.standing.leader != advert.standing.leader:
            self._review_soon(now)

    def on_message(self, link: Link, payload: bytes, now: float) -> None:
        standing = unpack_standing(payload[1:])
        if payload[0] > ACCEPT:
            raise BadFrame("malformed")
        if not (neighbour := self.neighbours.get(link.address)):
            return
        if neighbour.standing.leader != standing.leader:
            self._review_soon(now)
        neighbour.standing = standing
        if payload[0] == MERIT:
            self.election.call(now)
        elif payload[0] == CONNECT:
            self.election.on_connect(link, now)
        elif payload[0] == ACCEPT:
            self.election.on_accept(link, now)
        self.plan()

    def on_link_change(self, link: Link, now: float) -> None:
        neighbour = self.neighbours.get(link.address)
        if neighbour and self.neighbours.expires_at(neighbour, now) <= now:
            self._review_at = now
            self.plan()

    def on_timer(self, now: float) -> None:
        if now >= self.next_duty():
            self.on_duty(now)
        if now >= self.election.deadline:
            self.neighbours.expire(now)
            self.election.on_timer(now)
        if now >= self._review_at:
            self._review(now)
        self.plan()

    def plan(self) -> None:
        self.deadline = min(self.election.deadline, self._review_at, self.next_duty())

    def rank(self, destination: int, now: float) -> dict[Link, float]:
        if link := self._nearby().get(destination):
            return {link: 0.0}
        motion = self.locations.find(destination, now)
        ways = self._exits(now).towards(motion.position_at(now)) if motion else []
        return {link: metres for metres, link in reversed(ways)}

    def describe(self, now: float) -> dict[str, str]:
        leader, members = self.election.leader, len(self.members())
        return {
            "Role": self.role or "none yet",
            "Leader": str(IPv4Address(leader)) if leader else "none",
            **({"Members": str(members)} if self.election.leads else {}),
            "Merit": "none" if self.node.settings.ground else f"{self.election.merit:.3f}",
            "Hello interval": f"{self.interval_s:.2f} s",
            "Dead ends": str(self.dead_ends),
        }

    def warnings(self, now: float) -> list[str]:
        if self.node.links.own_motion:
            return []
        return ["with no position, this node is reached only by its neighbours and its own cluster"]

    def _standing(self) -> Standing:
        election = self.election
        return Standing(election.merit, election.leader, election.is_open, self.role == "gateway")

    def _review_soon(self, now: float) -> None:
        self._review_at = min(self._review_at, now + REVIEW_DELAY_S)
        self.plan()

    def _review(self, now: float) -> None:
        """Bring the cluster, the role and the routes up to date."""
        next_expiry = self.neighbours.expire(now)
        if not self.election.is_open:
            self.election.merit = self.merit(now)
        self.election.maintain(now)
        self._review_at = next_expiry
        members = self.members() if self.election.leads else []
        self._gateways = forwarding.appoint(members, self.node.address, self._gateways)
        self._crossings = forwarding.crossings(self.neighbours, self.election.leader, now)
        self._borders = ()
        if leader := self.leader:
            lasts = self.neighbours.link_time(leader, now)
            self._borders = forwarding.applications([each for each, _ in self._crossings], lasts)
        self._take_role()
        self._route(now)

    def _take_role(self) -> None:
        self.role = "leader" if self.election.leads else None
        if leader := self.leader:
            self.role = "gateway" if self.node.address in leader.advert.gateways else "member"
        if self.role:
            self.role_changes += self._last_role not in (None, self.role)
            self._last_role = self.role

    def _exits(self, now: float) -> forwarding.Exits:
        to_leader = self.leader.link if self.leader else None
        centre = to_leader.motion if to_leader else self.node.links.own_motion
        return forwarding.Exits(centre, (self._crossings, self._gateways.values()), to_leader, now)

    def _nearby(self) -> dict[int, Link]:
        """Neighbours and fellow members, which are reached with no need of a position."""
        leader = self.leader
        fellows = dict.fromkeys(leader.advert.members, leader.link) if leader else {}
        return fellows | {address: each.link for address, each in self.neighbours.items()}

    def _route(self, now: float) -> None:
        hops, exits, known = self._nearby(), self._exits(now), self.locations.known(now)
        for address, motion in known.items():
            if address not in hops and (ways := exits.towards(motion.position_at(now))):
                hops[address] = ways[0][1]
        self.dead_ends = len(known.keys() - hops.keys())
        replace_routes(self.node, hops)
