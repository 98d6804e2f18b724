"""The Q-table: how good each neighbour is as a next hop to each destination."""

from dataclasses import dataclass

from fanetd.core.links.link import Link
from fanetd.core.protocols.common.q_learning import updated
from fanetd.core.protocols.parrot import metrics
from fanetd.core.protocols.parrot.chirps import Chirp, Sender, is_newer
from fanetd.core.protocols.parrot.settings import Prototype
from fanetd.core.wire.addresses import MAX_NODES
from fanetd.core.wire.sections import BadFrame


@dataclass(slots=True, eq=False)
class Neighbour:
    link: Link
    said: Sender
    heard_at: float
    leaves_at: float = 0.0
    """When it is predicted to be out of range."""


@dataclass(slots=True, eq=False)
class Entry:
    neighbour: Neighbour
    sequence: int = 0
    value: float = 0.0
    """V, as the neighbour last announced it."""
    heard_at: float = 0.0
    q: float = 0.0


class QTable:
    def __init__(self, prototype: Prototype, horizon_s: float, buffers: bool) -> None:
        """If it `buffers`, chirps leave Q alone until `commit`, and choices use Q'."""
        self.prototype = prototype
        self.entries: dict[int, dict[int, Entry]] = {}  # by destination, then by neighbour
        self._horizon_s = horizon_s
        self._buffers = buffers

    def take(self, chirp: Chirp, neighbour: Neighbour, now: float) -> Entry | None:
        """Returns the entry if the chirp is newer, or as new and better."""
        if (row := self.entries.get(chirp.originator)) is None:
            if len(self.entries) >= MAX_NODES - 1:
                raise BadFrame("too_many_nodes")
            row = self.entries[chirp.originator] = {}
        entry = row.get(neighbour.link.address)
        if entry is None:
            entry = row[neighbour.link.address] = Entry(neighbour)
        elif not (
            is_newer(chirp.sequence, entry.sequence)
            or (chirp.sequence == entry.sequence and chirp.value > entry.value)
        ):
            return None
        entry.sequence, entry.value, entry.heard_at = chirp.sequence, chirp.value, now
        if not self._buffers:
            entry.q = self._updated(entry, now)
        return entry

    def drop(self, destination: int, neighbour: int) -> None:
        self.entries.get(destination, {}).pop(neighbour, None)

    def is_valid(self, entry: Entry, now: float) -> bool:
        age = now - entry.heard_at
        return age < self._horizon_s and age < entry.neighbour.leaves_at - now

    def worth(self, entry: Entry, now: float) -> float:
        return self._updated(entry, now) if self._buffers else entry.q

    def best(
        self, destination: int, current: Link | None, now: float
    ) -> tuple[Entry | None, float]:
        """The valid entry of the highest worth. Ties go to `current`, then the lowest address."""
        best, top = None, (0.0, False, 0)
        for address, entry in self.entries.get(destination, {}).items():
            if self.is_valid(entry, now):
                rank = self.worth(entry, now), entry.neighbour.link is current, -address
                if best is None or rank > top:
                    best, top = entry, rank
        return best, top[0]

    def commit(self, now: float) -> None:
        """The tick: store Q' as Q, and delete what has expired."""
        for destination, row in list(self.entries.items()):
            for address, entry in list(row.items()):
                if self.is_valid(entry, now):
                    entry.q = self.worth(entry, now)
                else:
                    del row[address]
            if not row:
                del self.entries[destination]

    def _updated(self, entry: Entry, now: float) -> float:
        """Q' = Q + alpha (gamma V - Q)."""
        prototype, neighbour = self.prototype, entry.neighbour
        expiry_s = max(0.0, neighbour.leaves_at - now)
        gamma = metrics.discount(prototype, expiry_s, self._horizon_s, neighbour.said.cohesion)
        return updated(entry.q, gamma * entry.value, prototype.learning_rate)
