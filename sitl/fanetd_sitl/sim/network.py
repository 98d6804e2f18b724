"""What routes a simulation: fanetd's cores, the oracle, or ns-3."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from fanetd.core.protocols.base import Role
from fanetd_sitl.scoring.scorer import Packet
from fanetd_sitl.world.paths import best_next_hops
from fanetd_sitl.world.world import Snapshot

TIME_TO_LIVE = 64

Forward = Callable[[Packet, int, float], None]
"""Sends a packet on from a node, by that node's row of the forwarding tables."""


class Network(ABC):
    @abstractmethod
    def originate(self, packet: Packet, now: float) -> None:
        """Send a new test packet on its way."""

    @abstractmethod
    def sense(self, snapshot: Snapshot, now: float) -> None:
        """The world has a new tick."""

    def on_drained(self, emptied: list[int], now: float) -> None:
        """The batteries have new levels, and these drones have just run out."""
        return

    def roles(self) -> list[Role | None]:
        return []

    def known_until(self, now: float) -> float:
        """The time up to which every packet's progress has been noted."""
        return now

    def close(self) -> float:
        """Returns the CPU time that it took outside this process."""
        return 0.0


class Oracle(Network):
    """Routes on the true best path at every tick."""

    def __init__(self, next_hops: list[list[int]], forward: Forward) -> None:
        self._next_hops, self._forward = next_hops, forward

    def originate(self, packet: Packet, now: float) -> None:
        self._forward(packet, packet.flow.source, now)

    def sense(self, snapshot: Snapshot, now: float) -> None:
        self._next_hops[:] = best_next_hops(snapshot.delivery).tolist()
