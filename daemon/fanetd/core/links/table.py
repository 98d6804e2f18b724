"""The links of one interface, and the parts of a hello that measure them."""

import struct
from math import inf

from fanetd.core.links.counters import StationCounters
from fanetd.core.links.link import Link, log_odds, shift
from fanetd.core.links.probes import Prober
from fanetd.core.links.radio import RadioModel
from fanetd.core.motion.state import Forecast, unpack_forecast
from fanetd.core.wire.addresses import MAX_NODES, pack_addresses, unpack_addresses
from fanetd.core.wire.sections import BEACON, MOTION, REPORTS, BadFrame, Sections

# Protocol tag, hello number, time to the next hello, link address.
BEACON_FORMAT = struct.Struct("!BBH6s")
LATE_AFTER_S = 0.015
FORGET_AFTER_S = 120.0
SHORTEST_INTERVAL_S = 0.02
REPORT_STEPS = 12  # per unit of log odds


class LinkTable:
    def __init__(
        self, interface: str, address: int, radio: RadioModel, prober: Prober, look_ahead: float
    ) -> None:
        self.known: dict[int, Link] = {}
        self.live: list[Link] = []  # ordered by address
        self.own_motion: Forecast | None = None
        self._interface = interface
        self._address = address
        self._radio = radio
        self._prober = prober
        self._look_ahead = look_ahead
        self._hellos_sent = 0
        self._counters: dict[int, StationCounters] = {}

    def describe_self(
        self, protocol_tag: int, link_address: bytes, interval: float, now: float
    ) -> Sections:
        """The sections that let neighbours measure their links to this node."""
        self._hellos_sent += 1
        heard = [link for link in self.live if link.blocked < 0.7]
        addresses = pack_addresses(tuple([link.address for link in heard]))
        qualities = [128 + int(log_odds(link.hello_chance + 1e-4) * REPORT_STEPS) for link in heard]
        sections = {
            BEACON: BEACON_FORMAT.pack(
                protocol_tag, self._hellos_sent % 256, int(interval * 1000), link_address
            ),
            REPORTS: bytes([len(heard), *qualities]) + addresses,
        }
        if self.own_motion:
            sections[MOTION] = self.own_motion.pack(now)
        return sections

    def hear(
        self, source: int, sections: Sections, protocol_tag: int, now: float
    ) -> tuple[Link, bytes, bool]:
        """Take in a hello: its link, its link address, and whether the link's state changed."""
        beacon, reports = sections[BEACON], sections.get(REPORTS)
        if len(beacon) != BEACON_FORMAT.size or not reports:
            raise BadFrame("malformed")
        tag, number, interval_ms, link_address = BEACON_FORMAT.unpack(beacon)
        if tag != protocol_tag:
            raise BadFrame("other_protocol")
        places = unpack_addresses(reports[1 + reports[0] :])
        if len(places) != reports[0]:
            raise BadFrame("malformed")
        motion = unpack_forecast(sections[MOTION], now) if MOTION in sections else None

        link = self.known.get(source) or self._add(source)
        if link.due == inf:
            self.live.append(link)
            self.live.sort(key=lambda each: each.address)
        else:
            while link.due + LATE_AFTER_S < now - SHORTEST_INTERVAL_S * 10:
                link.miss(self.own_motion)
        doubt_before = max(link.blocked, link.deaf)
        link.motion = motion
        interval = max(SHORTEST_INTERVAL_S, interval_ms / 1000)
        returned = link.hear(number, interval, self.own_motion, now)
        place = places.get(self._address)
        reported = None if place is None else (reports[1 + place] - 128) / REPORT_STEPS
        link.take_report(reported, self._hellos_sent, returned)
        return link, link_address, returned or abs(link.deaf - doubt_before) > 0.1

    def _add(self, address: int) -> Link:
        if len(self.known) >= MAX_NODES - 1:
            raise BadFrame("too_many_nodes")
        link = self.known[address] = Link(self._interface, address, self._radio)
        return link

    def deadline(self) -> float:
        """When a next hop's hello is next overdue. Other links are judged when needed."""
        due = inf
        for link in self.live:
            if link.in_use and link.due < due:
                due = link.due
        return due + LATE_AFTER_S

    def notice_silence(self, now: float) -> bool:
        """Count overdue hellos. True if a next hop is in doubt and no check will settle it."""
        alarming = False
        for link in self.live:
            if link.due + LATE_AFTER_S <= now:
                while link.due + LATE_AFTER_S <= now and not link.is_gone(link.due):
                    link.miss(self.own_motion)
                if link.due + LATE_AFTER_S <= now:
                    link.due = inf
                    alarming |= link.in_use
                elif link.in_use and not self._prober.check(link, now):
                    alarming |= link.blocked > 0.1 or link.hello_chance < 0.01
        for link in self.live:
            if link.due == inf:
                link.blocked, link.cost, link.delivery = 1.0, inf, 0.0
                self.live = [each for each in self.live if each is not link]
        return alarming

    def assess(self, now: float) -> list[Link]:
        """Price every link as of now, and return those that can carry traffic."""
        self.notice_silence(now)
        for link in self.live:
            link.assess(self.own_motion, self._look_ahead, now)
        return [link for link in self.live if link.cost < inf]

    def forget_departed(self, now: float) -> list[Link]:
        departed = [link for link in self.known.values() if now - link.heard_at > FORGET_AFTER_S]
        for link in departed:
            del self.known[link.address]
            self._counters.pop(link.address, None)
            self._prober.forget(link)
        return departed

    def take_counters(self, stations: list[StationCounters]) -> bool:
        """Use the fate of real packets as free probes. True if a next hop has failed."""
        by_link_address = {station.link_address: station for station in stations}
        alarming = False
        for link in self.live:
            station = by_link_address.get(link.link_address)
            if station is None:
                continue
            last = self._counters.get(link.address, station)
            self._counters[link.address] = station
            link.signal_dbm = station.signal_dbm
            sent, failed = station.sent - last.sent, station.failed - last.failed
            if sent > failed >= 0:
                link.prove_alive()
            elif sent > 0 and failed > 0:
                surprise = 1 / (1.03 - link.round_trip_chance(link.handicap))
                link.blocked = min(
                    0.999, shift(max(link.blocked, 0.02), surprise ** min(failed, 3))
                )
                alarming |= link.in_use
        return alarming
