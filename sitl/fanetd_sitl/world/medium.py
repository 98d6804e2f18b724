"""The shared radio medium: 802.11 contention, collisions, fading and retries, as events.

It has no I/O and no clock. Work per frame grows with the frames that overlap it and the
stations that are waiting, not with the size of the swarm.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil, inf, log10
from typing import Any

from msgspec import Struct

from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.world.agenda import Agenda
from fanetd_sitl.world.channel import Array, Zones, ratio, unicast_threshold
from fanetd_sitl.world.fading import Fading
from fanetd_sitl.world.seeds import scalar_stream

# ERP-OFDM (802.11g) in an ad-hoc network, with long slots.
SLOT_S = 20e-6
SIFS_S = 10e-6
DIFS_S = 50e-6
SENSING_DELAY_S = 4e-6
FIRST_WINDOW, LAST_WINDOW = 16, 1024
MAC_BYTES = 36  # header, LLC and checksum
ACK_BYTES = 14
NOISE = ratio(-9)  # relative to the sensitivity
NEEDED_SINR = ratio(5)
FAINTEST_FADED = ratio(-15)
BROADCAST = -1


def airtime(frame_bytes: int, mbps: float) -> float:
    """Preamble, whole OFDM symbols and the signal extension."""
    return (26 + 4 * ceil((22 + 8 * frame_bytes) / (4 * mbps))) * 1e-6


class Frame(Struct, gc=False):
    sender: int
    receiver: int
    size: int
    """Of the IP packet."""
    payload: Any
    is_control: bool
    is_urgent: bool = False
    queued_at: float = 0.0
    attempts: int = 0
    arrived: bool = False
    collided: bool = False


@dataclass(slots=True)
class PeerCounters:
    signal_dbm: float | None = None
    sent: int = 0
    failed: int = 0
    retries: int = 0


@dataclass(slots=True, eq=False)
class Station:
    index: int
    frame: Frame | None = None
    queue: deque[Frame] = field(default_factory=deque)
    urgent: deque[Frame] = field(default_factory=deque)
    idle_at: float = -1.0
    """When the backoff may count down again."""
    slots: int = 0
    transmit_s: float = 0.0
    data_sent: int = 0
    data_received: int = 0
    packets_offered: int = 0
    bytes_offered: int = 0
    """With the packets, what the kernel counts for the interface."""
    peers: dict[int, PeerCounters] = field(default_factory=dict)


class _Transmission(Struct, gc=False):
    station: Station
    sender: int
    start: float
    end: float
    clear_at: float
    """After the acknowledgement and the pause that follows it."""
    overlaps: list["_Transmission"]
    acknowledger: int = BROADCAST


class Medium:
    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        agenda: Agenda,
        deliver: Callable[[int, Frame, float], None],
        finished: Callable[[Frame, str, float], None],
    ) -> None:
        """`deliver(receiver, frame, now)` hands a frame up. `finished(frame, fate, now)` tells
        what became of a unicast: "acknowledged", "link", "collision" or "queue"."""
        radio, nodes = scenario.radio, scenario.nodes
        self.stations = [Station(index) for index in range(nodes)]
        self.control_airtime = 0.0
        self.data_transmissions = 0
        self.broken_hops = 0
        self._radio = radio
        self._nodes = nodes
        self._at = agenda.at
        self._deliver = deliver
        self._finished = finished
        self._random = scalar_stream(seed, "backoff").random
        self._fading = Fading(scenario.radios, seed)
        self._faintest = FAINTEST_FADED if self._fading.exists else 1.0
        self._ack_s = airtime(ACK_BYTES, radio.unicast_mbps)
        self._ack_threshold = unicast_threshold(radio, ACK_BYTES)
        self._unicasts: dict[int, tuple[float, float]] = {}
        self._air: list[_Transmission] = []
        self._waiting: list[Station] = []

    def set_power(self, power: Array, zones: Zones | None = None) -> None:
        self._fade = self._fading.over(zones)
        self._matrix = power
        self._power: Any = power.reshape(-1).data

    def send(self, frame: Frame, now: float) -> None:
        station = self.stations[frame.sender]
        frame.queued_at = now
        station.packets_offered += 1
        station.bytes_offered += frame.size
        if station.frame is None:
            station.frame = frame
            self._contend(station, now)
            return
        queue = station.urgent if frame.is_urgent else station.queue
        if len(queue) < self._radio.queue_packets:
            queue.append(frame)
        else:
            self._finished(frame, "queue", now)

    def _contend(self, station: Station, now: float) -> None:
        index, idle_at = station.index, station.idle_at
        for other in self._air:
            if (
                other.clear_at > now
                and other.clear_at > idle_at
                and self._senses(index, other, now)
            ):
                idle_at = other.clear_at
        if idle_at > station.idle_at:
            if station.idle_at + station.slots * SLOT_S < now:
                station.slots = int(self._random() * FIRST_WINDOW)
            station.idle_at = idle_at
        start = idle_at + station.slots * SLOT_S
        if start <= now:
            self._transmit(station, now)
        else:
            self._waiting.append(station)
            self._at(start, self._backoff_may_be_over, station)

    def _senses(self, listener: int, other: _Transmission, now: float) -> bool:
        if other.acknowledger == listener:
            return True
        power, nodes = self._power, self._nodes
        if other.acknowledger != BROADCAST and power[other.acknowledger * nodes + listener] >= 1:
            return True
        link = other.sender * nodes + listener
        heard: bool = power[link] * self._fade(link) >= 1
        return heard and now - other.start >= SENSING_DELAY_S

    def _backoff_may_be_over(self, station: Station, now: float) -> None:
        # Freezing only moves `idle_at`, so an event that comes too early is put off here.
        start = station.idle_at + station.slots * SLOT_S
        if start > now:
            self._at(start, self._backoff_may_be_over, station)
        else:
            self._waiting.remove(station)
            self._transmit(station, now)

    def _freeze_listeners(self, sender: int, clear_at: float, now: float) -> None:
        row, power = sender * self._nodes, self._power
        for station in self._waiting:
            if station.idle_at < clear_at and (
                power[link := row + station.index] * self._fade(link) >= 1
                or station.index == sender
            ):
                counted = (now + SENSING_DELAY_S - station.idle_at) / SLOT_S
                # A station whose backoff ends in this same slot has not noticed, and collides.
                if counted < station.slots:
                    station.slots -= int(counted) if counted > 0 else 0
                    station.idle_at = clear_at

    def _unicast(self, size: int) -> tuple[float, float]:
        timing = airtime(size + MAC_BYTES, self._radio.unicast_mbps)
        self._unicasts[size] = timing, unicast_threshold(self._radio, size)
        return self._unicasts[size]

    def _transmit(self, station: Station, now: float) -> None:
        frame = station.frame
        assert frame
        if frame.receiver == BROADCAST:
            duration = airtime(frame.size + MAC_BYTES, self._radio.broadcast_mbps)
            clear_at = now + duration + DIFS_S
        else:
            duration = (self._unicasts.get(frame.size) or self._unicast(frame.size))[0]
            clear_at = now + duration + self._ack_s + (SIFS_S + DIFS_S)
        frame.attempts += 1
        station.transmit_s += duration
        if frame.is_control:
            self.control_airtime += duration
        else:
            self.data_transmissions += 1
        overlaps: list[_Transmission] = []
        transmission = _Transmission(
            station, station.index, now, now + duration, clear_at, overlaps
        )
        for other in self._air:
            if other.clear_at > now:
                overlaps.append(other)
                if other.end > now:
                    other.overlaps.append(transmission)
        self._air = [*overlaps, transmission]
        if self._waiting:
            self._freeze_listeners(station.index, clear_at, now)
        ending = self._end_broadcast if frame.receiver == BROADCAST else self._end_unicast
        self._at(now + duration, ending, transmission)

    def _interference(self, wanted: _Transmission, receiver: int) -> float:
        """Infinite if the receiver was sending, or had locked on to an earlier frame."""
        power, nodes, total = self._power, self._nodes, 0.0
        for other in wanted.overlaps:
            if other.end > wanted.start:
                level = power[link := other.sender * nodes + receiver] * self._fade(link)
                if other.sender == receiver or (
                    level >= 1 and other.start < wanted.start - SLOT_S / 2
                ):
                    return inf
                total += level
            elif other.acknowledger != BROADCAST and other.clear_at - DIFS_S > wanted.start:
                total += power[other.acknowledger * nodes + receiver]
            if other.acknowledger == receiver and other.clear_at - DIFS_S > wanted.start:
                return inf
        return total

    def _end_broadcast(self, transmission: _Transmission, now: float) -> None:
        station = transmission.station
        frame = station.frame
        assert frame
        row, first, fade = self._matrix[station.index], station.index * self._nodes, self._fade
        near = (row >= self._faintest).nonzero()[0]
        for receiver, mean in zip(near.tolist(), row[near].tolist(), strict=True):
            signal = mean * fade(first + receiver)
            if signal >= 1 and (
                not transmission.overlaps
                or signal >= NEEDED_SINR * (NOISE + self._interference(transmission, receiver))
            ):
                if self._radio.station_counters:
                    level = self._radio.sensitivity_dbm + 10 * log10(signal)
                    self._counters(receiver, station.index).signal_dbm = level
                self._deliver(receiver, frame, now)
        transmission.overlaps = []
        self._next_frame(station, transmission.clear_at, now)

    def _end_unicast(self, transmission: _Transmission, now: float) -> None:
        station, sender = transmission.station, transmission.sender
        frame = station.frame
        assert frame
        receiver, power, nodes = frame.receiver, self._power, self._nodes
        signal = power[link := sender * nodes + receiver] * self._fade(link)
        arrives = signal >= self._unicasts[frame.size][1]
        ack_noise = NOISE
        if transmission.overlaps:
            if arrives and signal < NEEDED_SINR * (
                NOISE + self._interference(transmission, receiver)
            ):
                arrives, frame.collided = False, True
            for other in transmission.overlaps:
                if other.end > now + SIFS_S:
                    ack_noise += power[other.sender * nodes + sender]
            transmission.overlaps = []
        acknowledged = False
        if arrives:
            transmission.acknowledger = receiver
            self.stations[receiver].transmit_s += self._ack_s
            if frame.is_control:
                self.control_airtime += self._ack_s
            if self._waiting:
                self._freeze_listeners(receiver, transmission.clear_at, now)
            ack = power[link := receiver * nodes + sender] * self._fade(link)
            acknowledged = ack >= self._ack_threshold and ack >= NEEDED_SINR * ack_noise
            if not frame.arrived:
                frame.arrived = True
                self._deliver(receiver, frame, now)
        if acknowledged or frame.attempts >= self._radio.attempts:
            if self._radio.station_counters:
                counters = self._counters(sender, receiver)
                counters.sent += 1
                counters.failed += not acknowledged
                counters.retries += frame.attempts - 1
            fate = "acknowledged" if acknowledged else "collision" if frame.collided else "link"
            if not frame.is_control:
                self.count_hop(frame)
            self._finished(frame, fate, now)
            self._next_frame(station, transmission.clear_at, now)
        else:
            station.idle_at = transmission.clear_at
            station.slots = int(self._random() * min(LAST_WINDOW, FIRST_WINDOW << frame.attempts))
            self._contend(station, now)

    def count_hop(self, frame: Frame) -> None:
        """Of a data frame whose attempts are over."""
        self.stations[frame.sender].data_sent += 1
        self.stations[frame.receiver].data_received += frame.arrived
        self.broken_hops += not frame.arrived

    def _counters(self, node: int, peer: int) -> PeerCounters:
        return self.stations[node].peers.setdefault(peer, PeerCounters())

    def _next_frame(self, station: Station, idle_at: float, now: float) -> None:
        station.idle_at = idle_at
        station.slots = int(self._random() * FIRST_WINDOW)
        while queue := station.urgent or station.queue:
            frame = queue.popleft()
            if now - frame.queued_at <= self._radio.queue_life_s:
                station.frame = frame
                self._contend(station, now)
                return
            self._finished(frame, "queue", now)
        station.frame = None
