"""Battery, queue and load: this node's own, and each neighbour's as it last told them."""

from __future__ import annotations

from math import inf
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
