"""One router. The daemon and the simulator drive it through the same few methods.

After `receive`, `on_counters` or `on_timer`, a host carries out `take_outputs()` and arranges
to call `on_timer` at `next_deadline()`. Time is in seconds on any clock that never steps.
"""

import zlib
from collections import Counter
from dataclasses import dataclass
from ipaddress import IPv4Network
from math import inf
from random import Random
from typing import TypeVar

from fanetd.core.budget import AirtimeBudget, broadcast_airtime, unicast_airtime
from fanetd.core.clones import Clones
from fanetd.core.links.counters import StationCounters
from fanetd.core.links.link import Link
from fanetd.core.links.probes import Prober
from fanetd.core.links.radio import RadioModel
from fanetd.core.links.table import BEACON_FORMAT, LINK_ADDRESS_BYTES, LinkTable
from fanetd.core.model import Entries, Model
from fanetd.core.motion.tracker import Tracker
from fanetd.core.outputs import Output, Pin, Send, SetRoute
from fanetd.core.pacing import Pacer
from fanetd.core.policies.base import Policy
from fanetd.core.prefixes import Prefixes
from fanetd.core.protocols.base import Protocol
from fanetd.core.ring.service import Ring
from fanetd.core.services.base import Service
from fanetd.core.services.courier.service import Courier
from fanetd.core.services.tree import Tree
from fanetd.core.services.vitals import FULL_QUEUE_PACKETS, Vitals
from fanetd.core.settings import Routing
from fanetd.core.wire import envelope
from fanetd.core.wire.gate import GREETING, Gate
from fanetd.core.wire.sections import (
    BEACON,
    FAREWELL,
    GREETINGS,
    HELLO,
    MESSAGE,
    PREFIXES,
    PROBE,
    PROBE_REPLY,
    REPORTS,
    SECTION_HEADER,
    BadFrame,
    Sections,
    unpack_sections,
)

IP_AND_UDP_BYTES = 28
GREETING_DELAY_S = (0.001, 0.015)
TIDY_EVERY_S = 1.0
LISTEN_S, LISTENING_INTERVAL_S = 1.5, 0.15
LONGEST_PAUSE_S = 10.0
LAST_WORDS_REPEATED = 3
SERVICE_SHARES = 8  # a service may fill one of this many parts of a hello
KEPT_FREE_BYTES = 2 * GREETING.size + 3 * SECTION_HEADER + BEACON_FORMAT.size

S = TypeVar("S", bound=Service)


@dataclass(frozen=True, slots=True)
class Interface:
    name: str
    address: int
    mesh: IPv4Network
    """Only nodes in this network are listened to or routed to."""
    link_address: bytes
    mtu: int = 1500


class Node:
    def __init__(
        self,
        interface: Interface,
        swarm_keys: list[bytes],
        protocol: type[Protocol],
        policy: type[Policy],
        tracker: Tracker,
        settings: Routing,
        rng: Random,
        now: float,
        resuming: bool = False,
        model: Model | None = None,
        table: Entries | None = None,
    ) -> None:
        """`rng` draws the boot id, so on an aircraft it needs a long, secret, fresh seed.

        A node is `resuming` if an earlier process's routes still carry traffic. It then
        listens before it speaks, lest its empty table make neighbours withdraw theirs.
        The `qtable` policy learns in `table` itself, so that the host can save it.
        """
        self.interface = interface
        self.address = interface.address
        self.model = model
        self.table = {} if table is None else table
        self.settings = settings
        self.rng = rng
        self.tracker = tracker
        self.radio = RadioModel(settings.assumed_range_m)
        self.budget = AirtimeBudget(settings.airtime_ms_per_s or protocol.airtime_ms_per_s, now)
        self.routes: dict[int, Link] = {}
        self.prefixes = Prefixes(
            self.address, interface.mesh, list(settings.announce), list(settings.accept), rng
        )
        self.clones = Clones()
        self.dropped: Counter[str] = Counter()
        self.hellos_sent = 0
        self.route_changes = 0

        self._room = interface.mtu - IP_AND_UDP_BYTES - envelope.OVERHEAD
        self._first_host = int(interface.mesh.network_address) + 1
        self._last_host = int(interface.mesh.broadcast_address) - 1
        self._pacer = Pacer(self.budget, rng, now)
        self.gate = Gate(swarm_keys, self.address, rng, now)
        self._prober = Prober(
            self.radio, self.budget, self._room - SECTION_HEADER, self._send, protocol.probes_links
        )
        protocol_tag = zlib.crc32(protocol.name.encode()) % 256
        self.links = LinkTable(interface.name, self.address, protocol_tag, self.radio, self._prober)
        self._pinned: dict[int, bytes] = {}
        self._outputs: list[Output] = []
        self._routes_changed = False
        self._tidy_at = -inf
        self._listen_until = now + LISTEN_S if resuming else -inf
        self._services: list[Service] = []
        self.vitals = Vitals(self)
        if protocol.reads_vitals or policy.reads_vitals:
            self.add_service(self.vitals)
        self.tree = Tree(self)
        self.ring = self.add_service(Ring(self, settings.ring)) if settings.ring else None
        self.policy = policy(self)
        self.protocol = protocol(self)
        self.courier = settings.courier and self.add_service(Courier(self, settings.courier))

    # What the host calls.

    def receive(self, datagram: bytes, source: int, now: float) -> None:
        try:
            if not self.accepts(source):
                return self._receive_from_outside(datagram, source, now)
            sections = self.gate.open(datagram, source, now)
            if BEACON in sections:
                self._receive_beacon(sections, source, now)
            elif source in self._pinned:
                self._receive_other(sections, self.links.known[source], now)
        except BadFrame as refusal:
            self.dropped[refusal.args[0]] += 1
        if self.gate.greeting_is_urgent:
            self.gate.greeting_is_urgent = False
            if self.budget.level(now) > 0 or not self.routes:
                soon = self.earliest_hello(now) + self.rng.uniform(*GREETING_DELAY_S)
                self._pacer.hello_at = min(self._pacer.hello_at, soon)

    def set_keys(self, swarm_keys: list[bytes]) -> None:
        """The first key seals, and any opens."""
        self.gate.set_keys(swarm_keys)

    def pause(self, seconds: float, now: float) -> None:
        """Before a restart: ask neighbours to keep routing through us for this long in silence."""
        for _ in range(LAST_WORDS_REPEATED):
            self._send(self.links.beacon(min(seconds, LONGEST_PAUSE_S)), None, now)

    def leave(self, now: float) -> None:
        """Before stopping for good: tell neighbours to route around us at once."""
        for _ in range(LAST_WORDS_REPEATED):
            self._send({FAREWELL: b""}, None, now)

    def on_battery(self, level: float | None, now: float) -> None:
        self.vitals.note_battery(level, now)

    def on_order(self, topic: int, to: int | None, payload: bytes, now: float) -> None:
        """A controller beside this ground node has an order for one node, or for all."""
        try:
            self.tree.order(topic, to, payload, now)
        except BadFrame as refusal:
            self.dropped[refusal.args[0]] += 1

    def on_counters(self, stations: list[StationCounters], now: float) -> None:
        queued = sum([station.queued for station in stations])
        self.vitals.queue = min(1.0, max(0, queued) / FULL_QUEUE_PACKETS)
        if doubted := self.links.take_counters(stations):
            self.protocol.on_link_change(doubted, now)

    def on_timer(self, now: float) -> None:
        if now >= self._prober.deadline:
            for link in self._prober.expire(now):
                self.protocol.on_link_change(link, now)
        if doubted := self.links.notice_silence(now):
            self.protocol.on_link_change(doubted, now)
        if now >= self._pacer.hello_at:
            self.send_hello(now)
        if now >= self.protocol.deadline:
            self.protocol.deadline = inf
            self.protocol.on_timer(now)
        for service in self._services:
            if now >= service.deadline:
                service.deadline = inf
                service.on_timer(now)
        if now >= self._pacer.beacon_at:
            self._send(self.links.beacon(self._pacer.after_beacon(now)), None, now)

    def next_deadline(self) -> float:
        deadline = min(
            self._pacer.hello_at,
            self._pacer.beacon_at,
            self.protocol.deadline,
            self._prober.deadline,
            self.links.deadline(),
        )
        for service in self._services:
            if service.deadline < deadline:
                deadline = service.deadline
        return deadline

    def take_outputs(self) -> list[Output]:
        if self._routes_changed or self.prefixes.has_changed:
            self._routes_changed = False
            for prefix, next_hop in self.prefixes.follow(self.routes).items():
                self._outputs.append(SetRoute(*prefix, next_hop, self.interface.name))
            next_hops = set(self.routes.values())
            for link in self.links.known.values():
                link.in_use = link in next_hops
        outputs, self._outputs = self._outputs, []
        return outputs

    # What a protocol calls.

    @property
    def message_room(self) -> int:
        """The most bytes that one message can hold."""
        return self._room - SECTION_HEADER

    def add_service(self, service: S) -> S:
        self._services.append(service)
        return service

    def find_service(self, kind: type[S]) -> S | None:
        return next((each for each in self._services if isinstance(each, kind)), None)

    def emit(self, output: Output) -> None:
        self._outputs.append(output)

    def accepts(self, address: int) -> bool:
        return self._first_host <= address <= self._last_host and address != self.address

    def set_route(self, destination: int, link: Link | None) -> None:
        """Route to a node over a link, or stop routing to it."""
        if self.routes.get(destination) is link or not self.accepts(destination):
            return
        if link:
            self.routes[destination] = link
        else:
            del self.routes[destination]
        self.route_changes += 1
        self._routes_changed = True
        next_hop = link.address if link else None
        self._outputs.append(SetRoute(destination, 32, next_hop, self.interface.name))

    def send_message(self, payload: bytes, link: Link | None, now: float) -> None:
        """Send a payload outside any hello: to one neighbour, or to all if `link` is None."""
        self.send_section(MESSAGE, payload, link, now)

    def send_section(
        self, kind: int, payload: bytes, link: Link | None, now: float, budgeted: bool = True
    ) -> None:
        """As `send_message`, for a service. Unless `budgeted`, it does not slow the hellos."""
        self._send({kind: payload}, link, now, budgeted)

    def send_data(self, kind: int, payload: bytes, link: Link, now: float) -> None:
        """As `send_section`, for users' datagrams, which are not control traffic."""
        datagram = self.gate.seal({kind: payload}, link.address, now)
        self._outputs.append(Send(self.interface.name, link.address, datagram, is_data=True))

    def usable_links(self, now: float) -> list[Link]:
        """The links that can carry traffic, priced as of now."""
        return self.links.usable(self.settings.look_ahead_s, now)

    def earliest_hello(self, now: float) -> float:
        """When the airtime budget next allows an early hello."""
        return self._pacer.earliest_hello(now)

    def send_hello(self, now: float) -> None:
        if now < self._listen_until:
            self._pacer.hello_at = now + LISTENING_INTERVAL_S
            greetings = self.gate.take_greetings(self._room // 2, now)
            self._send(self.links.beacon(2 * LISTEN_S) | {GREETINGS: greetings}, None, now)
            return
        if now >= self._tidy_at:
            self._tidy(now)
        if self.settings.use_position:
            self.links.own_motion = self.tracker.forecast(now)
        protocol = self.protocol
        sections = self.links.description(self.interface.link_address, now)
        if prefixes := self.prefixes.pack(self._room, now):
            sections[PREFIXES] = prefixes
        for service in self._services:
            if payload := service.hello(self._room // SERVICE_SHARES, now):
                sections[service.section] = payload
        used = sum(map(len, sections.values())) + SECTION_HEADER * len(sections)
        sections[HELLO] = payload = protocol.hello(self._room - used - KEPT_FREE_BYTES, now)
        used += len(payload) + KEPT_FREE_BYTES - 2 * GREETING.size
        if greetings := self.gate.take_greetings(max(GREETING.size, self._room - used), now):
            sections[GREETINGS] = greetings
        self._pacer.hello_airtime = broadcast_airtime(used + envelope.OVERHEAD)
        interval = self._pacer.after_hello(
            protocol.hello_interval(now), protocol.beacon_interval(now), now
        )
        self.hellos_sent += 1
        self._send(sections | self.links.beacon(interval), None, now)

    def _send(
        self, sections: Sections, link: Link | None, now: float, budgeted: bool = True
    ) -> None:
        to = link.address if link else None
        datagram = self.gate.seal(sections, to, now)
        size = len(datagram)
        airtime = unicast_airtime(size, link.attempts) if link else broadcast_airtime(size)
        self.budget.spend(airtime, budgeted)
        self._outputs.append(Send(self.interface.name, to, datagram))

    def _receive_from_outside(self, datagram: bytes, source: int, now: float) -> None:
        if source != self.address:
            raise BadFrame("outside_mesh")
        if not self.gate.is_own(datagram):  # the kernel hands our own broadcasts back
            reports = unpack_sections(self.gate.decrypt(datagram, source)[-1]).get(REPORTS)
            if reports:
                self.clones.note(source, self.interface.link_address, now)
                self.clones.note(source, reports[:LINK_ADDRESS_BYTES], now)
            raise BadFrame("own_address")

    def _receive_beacon(self, sections: Sections, source: int, now: float) -> None:
        link, changed = self.links.hear(source, sections, now)
        if REPORTS in sections:
            if self._pinned.get(source) == link.link_address:
                self._prober.on_hello(link, now)
            else:
                self.clones.note(source, link.link_address, now)
                self._pinned[source] = link.link_address
                self._outputs.append(Pin(link.interface, source, link.link_address))
            if PREFIXES in sections:
                self.prefixes.hear(sections[PREFIXES])
            for service in self._services:
                service.on_hello(link, sections.get(service.section, b""), now)
            self.protocol.on_hello(link, sections.get(HELLO, b""), now)
        if changed:
            self.protocol.on_link_change(link, now)

    def _receive_other(self, sections: Sections, link: Link, now: float) -> None:
        if PROBE in sections:
            self._prober.answer(link, sections[PROBE], now)
        if PROBE_REPLY in sections:
            self._prober.on_reply(link, sections[PROBE_REPLY], now)
        if MESSAGE in sections:
            self.protocol.on_message(link, sections[MESSAGE], now)
        for service in self._services:
            if service.section in sections:
                service.on_message(link, sections[service.section], now)
        if FAREWELL in sections:
            self.links.give_up(link)
            self.protocol.on_link_change(link, now)
        elif link.due < inf:
            link.prove_alive()
            if link.priced_as_doubtful:
                self.protocol.on_link_change(link, now)

    def _tidy(self, now: float) -> None:
        self._tidy_at = now + TIDY_EVERY_S
        self.radio.refit(now)
        curve = self.radio.curve
        self.budget.fit(len(self.routes) + 1, curve.known and not curve.has_hard_edge)
        for link in self.links.forget_departed(now):
            for destination in [each for each, via in self.routes.items() if via is link]:
                self.set_route(destination, None)
            if self._pinned.pop(link.address, None):
                self._outputs.append(Pin(link.interface, link.address, None))
