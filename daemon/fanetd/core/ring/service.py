"""Follows the ground's plan, and routes over the ring while every link of it works.

No packet can loop. The host never puts a packet that came by the mesh back on the ring, so a path
is some hops of the ring and then some of the mesh. And no two rings are mixed: a node withdraws its
routes before it follows a new plan, and installs them only once every member follows that plan.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from fanetd.core.links.link import Link
from fanetd.core.motion.state import difference
from fanetd.core.motion.tracker import PATH_STEP_S
from fanetd.core.outputs import Pin, Send, SetRoute
from fanetd.core.ring import messages
from fanetd.core.ring.messages import AHEAD_S, NO_EPOCH, TOPIC, Member, Standing, position_of
from fanetd.core.ring.seat import Seat
from fanetd.core.ring.settings import RingSettings
from fanetd.core.services.base import Service
from fanetd.core.wire.sections import RING, BadFrame, unpack_sections

if TYPE_CHECKING:
    from fanetd.core.node import Node

REPORT_EVERY_S = (0.9, 1.1)
REPORT_NEWS_WITHIN_S = 0.1


class Ring(Service):
    """`node.ring`. Without a second radio, it only lets the tree pass others' messages on."""

    section = RING

    def __init__(self, node: Node, settings: RingSettings) -> None:
        super().__init__(node)
        self.settings = settings
        self.member: Member | None = None
        """This node, while its radio is there."""
        self.seat: Seat | None = None
        self.is_up = False
        self._interface = settings.interface or ""
        self._newest = NO_EPOCH
        self._links_up = 0
        self._beaten_at = -inf
        self._report_at = inf
        node.tree.join(TOPIC, self.on_plan)

    def on_radio(self, link_address: bytes | None, now: float) -> None:
        """The second radio has appeared, or has gone."""
        self._leave(now)
        token = self.node.rng.getrandbits(32)
        self.member = Member(self.node.address, token, link_address) if link_address else None
        self._report_at = now if self.member else inf
        self._arm(now)

    def on_plan(self, payload: bytes, now: float) -> None:
        plan, own = messages.unpack_plan(payload, now), self.node.address
        if not all(each.address == own or self.node.accepts(each.address) for each in plan.members):
            raise BadFrame("outside_mesh")
        if self.seat and plan.epoch == self.seat.epoch:
            self.seat.note_all(plan.positions)
        elif plan.epoch[0] != self._newest[0] or plan.epoch > self._newest:
            self._newest = plan.epoch
            self._leave(now)
            if self.member and self.member in plan.members:
                self.seat = seat = Seat(plan, plan.members.index(self.member), self.settings.beat_s)
                after = seat.members[seat.after]
                # The link is one-way, so ARP could never be answered.
                self.node.emit(Pin(self._interface, after.address, after.link_address))
                self._beat(seat, now)
            self._arm(now)

    def on_frame(self, datagram: bytes, source: int, now: float) -> None:
        """From the second radio. Its sender may be beyond the mesh radio's reach, and so unknown
        to the gate: the plan's epoch and the beat's number show instead that it is fresh.
        """
        try:
            if not (seat := self.seat):
                raise BadFrame("other_ring")
            sections = unpack_sections(self.node.gate.decrypt(datagram, source)[-1])
            seat.take(messages.unpack_beat(sections.get(RING, b""), now), source, now)
        except BadFrame as refusal:
            self.node.dropped[refusal.args[0]] += 1
            return
        # The first member sets the pace, and the rest follow at once, so positions go round fast.
        self._update(
            seat, bool(seat.place) and now - self._beaten_at > self.settings.beat_s / 2, now
        )
        self._arm(now)

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        if (seat := self.seat) and (motion := link.motion):
            for place in (seat.before, seat.after):
                if seat.members[place].address == link.address:
                    seat.note(place, position_of(motion, motion.time))

    def on_timer(self, now: float) -> None:
        if self.seat:
            self._update(self.seat, now >= self._beat_due(self.seat), now)
        if self.member and now >= self._report_at:
            self._report_at = now + self.node.rng.uniform(*REPORT_EVERY_S)
            self.node.tree.report(TOPIC, self._standing(self.member, now).pack(now), now)
        self._arm(now)

    def _update(self, seat: Seat, wants_beat: bool, now: float) -> None:
        before, self._links_up = self._links_up, seat.links_up(now)
        self._route(seat, self._links_up == len(seat.members), now)
        if wants_beat or self._links_up != before:
            self._beat(seat, now)

    def _route(self, seat: Seat, is_up: bool, now: float) -> None:
        if is_up != self.is_up:
            self.is_up = is_up
            self._report_at = min(self._report_at, now + REPORT_NEWS_WITHIN_S)
            next_hop = seat.members[seat.after].address if is_up else None
            for member in seat.members:
                if member != self.member:
                    self.node.emit(SetRoute(member.address, 32, next_hop, self._interface))

    def _beat(self, seat: Seat, now: float) -> None:
        forecast = self.node.tracker.forecast(now)
        seat.positions[seat.place] = position_of(forecast, now) if forecast else None
        self._beaten_at, to = now, seat.members[seat.after].address
        datagram = self.node.gate.seal({RING: seat.next_beat(self._links_up).pack(now)}, to, now)
        self.node.emit(Send(self._interface, to, datagram))

    def _leave(self, now: float) -> None:
        if seat := self.seat:
            self.seat, self._links_up = None, 0
            self._route(seat, False, now)
            self._beat(seat, now)  # so that those who lack the new plan fall back at once
            self.node.emit(Pin(self._interface, seat.members[seat.after].address, None))

    def _standing(self, member: Member, now: float) -> Standing:
        tracker, seat = self.node.tracker, self.seat
        position, moves = None, [0.0] * (3 * len(AHEAD_S))
        if forecast := tracker.forecast(now):
            position, path = position_of(forecast, now), tracker.path(now, AHEAD_S[-1])
            ahead = [path[round(seconds / PATH_STEP_S)][1] for seconds in AHEAD_S]
            moves = [metres for each in ahead for metres in difference(each, path[0][1])]
        epoch, hears = (seat.epoch, seat.hears(now)) if seat else (NO_EPOCH, False)
        return Standing(
            epoch, member.token, member.link_address, hears, self.is_up, position, moves
        )

    def _beat_due(self, seat: Seat) -> float:
        return self._beaten_at + self.settings.beat_s * (1.5 if seat.place else 1)

    def _arm(self, now: float) -> None:
        self.deadline = self._report_at
        if seat := self.seat:
            silent_at = seat.silent_at if self._links_up else inf
            self.deadline = max(now, min(self.deadline, self._beat_due(seat), silent_at))
