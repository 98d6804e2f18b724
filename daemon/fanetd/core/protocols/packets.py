"""The interface for a protocol that decides packet by packet.

Linux forwards by routes and reports no packet's fate, so only the simulator calls `forward`. Such a
protocol must still set routes, which are what flies.
"""

from abc import abstractmethod
from typing import Any

from msgspec import Struct

from fanetd.core.links.link import Link
from fanetd.core.protocols.base import Protocol


class Hop(Struct, frozen=True, gc=False):
    link: Link
    header: Any = None
    """What the packet carries to the next node's `forward`."""
    header_bytes: int = 0


class PacketProtocol(Protocol):
    @abstractmethod
    def forward(self, destination: int, header: Any, now: float) -> Hop | None:
        """Where one packet goes next, or None to drop it. At its source, `header` is None."""

    def on_acknowledgement(
        self, link: Link, destination: int, delay: float | None, now: float
    ) -> None:
        """A hop was acknowledged after `delay` seconds, or with None it failed."""
        return
