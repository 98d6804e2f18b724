"""The links of one interface, and the parts of a frame that measure them.

A *beacon* is the least that shows a node to be alive. A *hello* is a beacon that also says where
the node is, how well it hears each neighbour, and whatever the protocol adds.
"""

import struct
from math import inf

from fanetd.core.links.counters import StationCounters
from fanetd.core.links.link import Link, log_odds, shift
from fanetd.core.links.pricing import DOUBT_IGNORED, price
from fanetd.core.links.probes import Prober
from fanetd.core.links.radio import RadioModel
from fanetd.core.motion.state import Forecast, unpack_forecast
from fanetd.core.wire.addresses import MAX_NODES, pack_addresses, unpack_addresses
from fanetd.core.wire.sections import BEACON, MOTION, REPORTS, BadFrame, Sections

BEACON_FORMAT = struct.Struct("!BBH")  # protocol tag, beacon number, milliseconds to the next
LINK_ADDRESS_BYTES = 6
_STRETCH_AT, _PENALTY_AT, _COUNT_AT, _QUALITIES_AT = range(6, 10)
REPORT_STEPS = 12  # per unit of log odds
SHORTEST_INTERVAL_MS = 20
LATE_AFTER_S = 0.015
FORGET_AFTER_S = 120.0


class LinkTable:
    def __init__(
        self, interface: str, address: int, protocol_tag: int, radio: RadioModel, prober: Prober
    ) -> None:
        self.known: dict[int, Link] = {}
        self.live: list[Link] = []  # ordered by address
        self.own_motion: Forecast | None = None
        self._interface = interface
        self._address = address
        self._protocol_tag = protocol_tag
        self._radio = radio
        self._prober = prober
        self._beacons_sent = 0
        self._counters: dict[int, StationCounters] = {}

    def beacon(self, interval: float) -> Sections:
        self._beacons_sent += 1
        number = self._beacons_sent % 256
        return {BEACON: BEACON_FORMAT.pack(self._protocol_tag, number, int(interval * 1000))}

    def description(self, link_address: bytes, now: float) -> Sections:
        heard = [link for link in self.live if link.blocked < 0.7]
        addresses = pack_addresses(tuple([link.address for link in heard]))
        qualities = [128 + int(log_odds(link.hello_chance + 1e-4) * REPORT_STEPS) for link in heard]
        handicaps = self._radio.stretch.shared_step, self._radio.penalty.shared_step
        sections = {REPORTS: link_address + bytes([*handicaps, len(heard), *qualities]) + addresses}
        if self.own_motion:
            sections[MOTION] = self.own_motion.pack(now)
        return sections

    def hear(self, source: int, sections: Sections, now: float) -> tuple[Link, bool]:
        """Take in a beacon or hello. Returns its link, and whether that came or went."""
        beacon, reports = sections[BEACON], sections.get(REPORTS)
        if len(beacon) != BEACON_FORMAT.size:
            raise BadFrame("malformed")
        tag, number, interval_ms = BEACON_FORMAT.unpack(beacon)
        if tag != self._protocol_tag:
            raise BadFrame("other_protocol")
        if interval_ms < SHORTEST_INTERVAL_MS:
            raise BadFrame("malformed")
        if reports is not None:
            reported = self._report_on_us(reports)
            motion = unpack_forecast(sections[MOTION], now) if MOTION in sections else None

        link = self.known.get(source) or self._add(source)
        was_live = link.due < inf
        while link.due < now - 0.2:
            link.miss(self.own_motion)
        if not was_live:
            self.live = sorted([*self.live, link], key=lambda each: each.address)
        if reports is not None:
            link.motion = motion
        changed = link.hear(number, interval_ms / 1000, self.own_motion, now)
        if reports is not None:
            was_deaf = link.deaf
            link.take_report(reported, self._beacons_sent)
            if number % 4 == 0:  # opinions change slowly
                self._radio.stretch.hear_opinion(reports[_STRETCH_AT])
                self._radio.penalty.hear_opinion(reports[_PENALTY_AT])
            link.link_address = reports[:LINK_ADDRESS_BYTES]
            changed = changed or link.hellos_heard == 1 or not -0.1 < link.deaf - was_deaf < 0.1
        return link, changed or (link.in_use and link.priced_as_doubtful and not link.deaf)

    def _report_on_us(self, reports: bytes) -> float | None:
        if len(reports) < _QUALITIES_AT:
            raise BadFrame("malformed")
        count = reports[_COUNT_AT]
        places = unpack_addresses(reports[_QUALITIES_AT + count :])
        if len(places) != count:
            raise BadFrame("malformed")
        place = places.get(self._address)
        return None if place is None else (reports[_QUALITIES_AT + place] - 128) / REPORT_STEPS

    def _add(self, address: int) -> Link:
        if len(self.known) >= MAX_NODES - 1:
            raise BadFrame("too_many_nodes")
        link = self.known[address] = Link(self._interface, address, self._radio)
        return link

    def deadline(self) -> float:
        """When a next hop's beacon is next overdue. Other links are judged when needed."""
        due = inf
        for link in self.live:
            if link.due < due and link.in_use:
                due = link.due
        return due + LATE_AFTER_S

    def notice_silence(self, now: float) -> Link | None:
        """Count overdue beacons. Returns a next hop whose doubt no check will settle."""
        doubted = None
        for link in self.live:
            if link.due + LATE_AFTER_S <= now:
                while link.due + LATE_AFTER_S <= now:
                    link.miss(self.own_motion)
                if link.due == inf:
                    self.give_up(link)
                if link.in_use and not self._prober.check(link, now):
                    doubted = link if link.blocked > DOUBT_IGNORED else doubted
        return doubted

    def give_up(self, link: Link) -> None:
        link.give_up()
        self.live = [each for each in self.live if each is not link]

    def usable(self, look_ahead: float, now: float) -> list[Link]:
        """Price every link as of now, and return those that can carry traffic."""
        self.notice_silence(now)
        usable = []
        for link in self.live:
            if link.hellos_heard:
                price(link, self.own_motion, look_ahead, now)
                if link.cost < inf:
                    usable.append(link)
        return usable

    def forget_departed(self, now: float) -> list[Link]:
        self.notice_silence(now)
        departed = [link for link in self.known.values() if now - link.heard_at > FORGET_AFTER_S]
        for link in departed:
            del self.known[link.address]
            self._counters.pop(link.address, None)
            self._prober.forget(link)
        return departed

    def take_counters(self, stations: list[StationCounters]) -> Link | None:
        """Use the fate of real packets as free probes. Returns a next hop that has failed."""
        by_link_address = {station.link_address: station for station in stations}
        doubted = None
        for link in self.live:
            station = by_link_address.get(link.link_address)
            if station is None:
                continue
            last = self._counters.get(link.address, station)
            self._counters[link.address] = station
            link.signal_dbm = station.signal_dbm
            sent, failed = station.sent - last.sent, station.failed - last.failed
            link.history.count(station.signal_dbm, sent, station.retries - last.retries)
            self._radio.hear_signal(station.signal_dbm)
            if sent > failed >= 0:
                link.prove_alive()
            elif sent > 0 and failed > 0:
                surprise = (1.03 - link.round_trip_chance(link.handicap)) ** -min(failed, 3)
                link.blocked = min(0.999, shift(max(link.blocked, 0.02), surprise))
                doubted = link if link.in_use else doubted
        return doubted
