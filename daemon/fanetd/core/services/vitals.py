"""Battery, queue and load: this node's own, and each neighbour's as it last told them."""

from __future__ import annotations

from math import exp, inf
from typing import TYPE_CHECKING

from fanetd.core.budget import unicast_airtime
from fanetd.core.links.link import Link
from fanetd.core.services.base import Service
from fanetd.core.wire.sections import VITALS, BadFrame

if TYPE_CHECKING:
    from fanetd.core.node import Node

FULL_QUEUE_PACKETS = 32
STEPS = 100
REPEAT_EVERY = 6
DRAIN_MEMORY_S = 10.0


class Vitals(Service):
    """All are shares of 1. A battery that is not known counts as full, and the others as 0."""

    section = VITALS

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.battery = 1.0
        self.queue = 0.0
        self.load = 0.0
        """The share of time that what it sends would take at the robust rate, with no retries."""
        self._told = b""
        self._counted = 0, 0, -inf
        self._read_at: float | None = None
        self._drain_per_s = 0.0

    def note_battery(self, level: float | None, now: float) -> None:
        if level is not None and self._read_at is not None:
            self._drain_per_s = self._drain(now) + (self.battery - level) / DRAIN_MEMORY_S
        else:
            self._drain_per_s = 0.0
        self.battery, self._read_at = (1.0, None) if level is None else (level, now)

    def seconds_left(self, now: float) -> float:
        """At the latest rate of drain. A gauge that stays at 0 is not believed for long."""
        drain = self._drain(now)
        return max(self.battery, 1 / STEPS) / drain if drain > 0 else inf

    def _drain(self, now: float) -> float:
        if self._read_at is None:
            return 0.0
        return self._drain_per_s * exp((self._read_at - now) / DRAIN_MEMORY_S)

    def count_sent(self, packets: int, size: int, now: float) -> None:
        """Takes the interface's totals."""
        (packets_before, size_before, then), self._counted = self._counted, (packets, size, now)
        if (sent := packets - packets_before) > 0 and size > size_before and now > then:
            airtime = sent * unicast_airtime((size - size_before) // sent, 1)
            self.load = min(1.0, airtime / (now - then))
        else:
            self.load = 0.0

    def hello(self, room: int, now: float) -> bytes:
        payload = bytes([round(share * STEPS) for share in (self.battery, self.queue, self.load)])
        is_due = payload != self._told or payload[1] or self.node.hellos_sent % REPEAT_EVERY == 0
        self._told = payload
        return payload if is_due else b""

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        if not payload:
            link.queue = 0.0
        elif len(payload) == 3 and max(payload) <= STEPS:
            link.battery, link.queue, link.load = [steps / STEPS for steps in payload]
        else:
            raise BadFrame("malformed")
