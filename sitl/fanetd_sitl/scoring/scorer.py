"""Follows test packets from their source to their fate, in constant memory."""

from collections import Counter, deque
from dataclasses import dataclass
from math import exp, log

from msgspec import Struct

from fanetd_sitl.scoring.reach import Reach

LATE_S = 0.5
SETTLING_S = 0.1
SURE_PATH = 0.99
_LATENCY_BINS_PER_E = 50


class Packet(Struct, gc=False):
    flow: "Flow"
    sent_at: float
    bound: float
    path: list[int]
    """The nodes that have held it."""
    latency: float | None = None
    fate: str = "queue"
    """Why it is lost, if it gets no further."""
    header: object = None
    """Of a protocol that decides packet by packet."""
    carried_hops: int = 0
    """The courier's hops, which are not in `path`."""
    ring_hops: int = 0

    def cross_ring(self, receiver: int) -> None:
        self.path.append(receiver)
        self.ring_hops += 1
        self.fate = "no_route"  # unless the receiver sends it on


@dataclass(slots=True)
class Flow:
    index: int
    source: int
    sink: int
    path: list[int] | None = None
    """Of the last packet that arrived."""
    is_flowing: bool = False
    lost_in_a_row: int = 0


@dataclass(slots=True)
class Tally:
    generated: int = 0
    delivered: int = 0
    deliverable: float = 0.0


class Scorer:
    def __init__(self, scored_from: float, period: float, lifetime_s: float, nodes: int) -> None:
        """`lifetime_s` is that of carried traffic, or 0."""
        self._late_s = lifetime_s or LATE_S
        self.settle_after_s = self._late_s + SETTLING_S
        self.reach = Reach(nodes) if lifetime_s else None
        self.in_flight: deque[Packet] = deque()
        self.total = Tally()
        self.recent = Tally()
        """Warm-up included; whoever draws a timeline takes and resets it."""
        self.lost_to: dict[str, float] = {}
        self.latency_s = 0.0
        self.looped = self.route_changes = self.hops = self.by_ring = 0
        self._longest_loss = 0
        self._scored_from = scored_from
        self._period = period
        self._latencies: Counter[int] = Counter()

    @property
    def longest_outage_s(self) -> float:
        return self._longest_loss * self._period

    @property
    def delivered_so_far(self) -> int:
        """Those not yet settled included."""
        return self.total.delivered + sum(
            each.latency <= self._late_s
            for each in self.in_flight
            if each.latency is not None and each.sent_at >= self._scored_from
        )

    def settle(self, now: float) -> None:
        """Score the packets that can no longer arrive in time."""
        in_flight, total, recent = self.in_flight, self.total, self.recent
        cutoff = now - self.settle_after_s
        latencies = []
        while in_flight and in_flight[0].sent_at < cutoff:
            packet = in_flight.popleft()
            flow, path, latency = packet.flow, packet.path, packet.latency
            if self.reach:
                packet.bound = self.reach.could_have_arrived(flow.source, flow.sink, packet.sent_at)
            scored = packet.sent_at >= self._scored_from
            recent.generated += 1
            recent.deliverable += packet.bound
            if scored:
                total.generated += 1
                total.deliverable += packet.bound
            if latency is None or latency > self._late_s:
                flow.is_flowing = False
                if scored:
                    self._count_loss(packet)
                continue
            recent.delivered += 1
            flow.is_flowing, flow.lost_in_a_row = True, 0
            if path != flow.path:
                if len(set(path)) < len(path):
                    self.looped += scored
                else:
                    self.route_changes += scored and flow.path is not None
                    flow.path = path
            if scored:
                self.hops += len(path) - 1 + packet.carried_hops
                self.latency_s += latency
                self.by_ring += packet.ring_hops == len(path) - 1 > 0
                latencies.append(int(log(latency * 1e6 + 1) * _LATENCY_BINS_PER_E))
        total.delivered += len(latencies)
        self._latencies.update(latencies)

    def _count_loss(self, packet: Packet) -> None:
        flow, cause = packet.flow, packet.fate
        if len(set(packet.path)) < len(packet.path):
            self.looped += 1
            cause = "loop"
        elif packet.latency is not None:
            cause = "carried" if packet.carried_hops else "queue"
        self.lost_to[cause] = self.lost_to.get(cause, 0.0) + packet.bound
        flow.lost_in_a_row = flow.lost_in_a_row + 1 if packet.bound >= SURE_PATH else 0
        self._longest_loss = max(self._longest_loss, flow.lost_in_a_row)

    def latency_ms(self, quantile: float) -> float | None:
        remaining = quantile * self.total.delivered
        for step, packets in sorted(self._latencies.items()):
            remaining -= packets
            if remaining <= 0:
                return round(exp((step + 0.5) / _LATENCY_BINS_PER_E) / 1000, 3)
        return None
