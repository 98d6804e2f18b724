"""The interface between a node and a service."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, ClassVar

from fanetd.core.links.link import Link

if TYPE_CHECKING:
    from fanetd.core.node import Node


class Service:
    """It runs once given to `node.add_service`. A payload that it cannot read raises `BadFrame`."""

    section: ClassVar[int]

    def __init__(self, node: Node) -> None:
        self.node = node
        self.deadline = inf
        """When `on_timer` should next be called."""

    def hello(self, room: int, now: float) -> bytes:
        """At most `room` bytes for the hello that is about to be sent, or none."""
        return b""

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        """A neighbour's hello has arrived. `payload` is empty if it had no such section."""

    def on_message(self, link: Link, payload: bytes, now: float) -> None:
        """A neighbour's service has called `node.send_section`."""

    def on_timer(self, now: float) -> None:
        """`deadline` has come, and has been reset to infinity."""
