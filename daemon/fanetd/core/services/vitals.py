"""Battery and queue: this node's own, and each neighbour's as it last told them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fanetd.core.links.link import Link
from fanetd.core.services.base import Service
from fanetd.core.wire.sections import VITALS, BadFrame

if TYPE_CHECKING:
    from fanetd.core.node import Node

FULL_QUEUE_PACKETS = 32
STEPS = 100
REPEAT_EVERY = 6


class Vitals(Service):
    """Both are shares of 1. A battery that is not known counts as full, and a queue as empty."""

    section = VITALS

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.battery = 1.0
        self.queue = 0.0
        self._told = b""

    def hello(self, room: int, now: float) -> bytes:
        payload = bytes([round(self.battery * STEPS), round(self.queue * STEPS)])
        is_due = payload != self._told or payload[1] or self.node.hellos_sent % REPEAT_EVERY == 0
        self._told = payload
        return payload if is_due else b""

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        if not payload:
            link.queue = 0.0
        elif len(payload) == 2 and max(payload) <= STEPS:
            link.battery, link.queue = payload[0] / STEPS, payload[1] / STEPS
        else:
            raise BadFrame("malformed")
