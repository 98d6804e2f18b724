"""Routes to networks behind other nodes: a payload's subnet, or a ground node's uplink.

Each node that announces prefixes floods a small record, which rides on hellos for a while
after it changes, and now and then after that. A prefix follows the route to its announcer, so
this works under any protocol. A node installs only what its own `accept` list allows, but it
passes every record on.
"""

import struct
from dataclasses import dataclass
from ipaddress import IPv4Network
from random import Random

from fanetd.core.links.link import Link
from fanetd.core.settings import MAX_ANNOUNCED
from fanetd.core.wire.addresses import MAX_NODES
from fanetd.core.wire.sections import BadFrame

RECORD = struct.Struct("!IHB")  # announcer, edition, number of prefixes
PREFIX = struct.Struct("!IB")
REPEATS = 3
REFRESH_S = 5.0
MOST_BYTES_PER_HELLO = 160

Prefix = tuple[int, int]


def _as_prefix(network: IPv4Network) -> Prefix:
    return int(network.network_address), network.prefixlen


def _is_within(inner: Prefix, outer: Prefix) -> bool:
    return inner[1] >= outer[1] and (inner[0] ^ outer[0]) >> (32 - outer[1]) == 0


def _covers(listed: Prefix, prefix: Prefix) -> bool:
    """A default route stands only for itself. If accepting it meant accepting everything, a peer
    could take the way to an ssh client or an LTE server with a more specific route."""
    return prefix == listed or (listed[1] > 0 and _is_within(prefix, listed))


@dataclass(slots=True)
class _Record:
    edition: int
    prefixes: list[Prefix]
    repeats: int = REPEATS
    sent_at: float = 0.0


class Prefixes:
    def __init__(
        self, address: int, mesh: IPv4Network, announce: list[str], accept: list[str], rng: Random
    ) -> None:
        self.routes: dict[Prefix, int] = {}
        """The next hop for each installed prefix."""
        self.has_changed = False
        self._address = address
        self._mesh = _as_prefix(mesh)
        self._own = [_as_prefix(IPv4Network(each)) for each in announce]
        self._accept = [_as_prefix(IPv4Network(each)) for each in accept]
        self._records: dict[int, _Record] = {}
        if self._own:
            self._records[address] = _Record(rng.randrange(1 << 16), self._own)

    def _accepts(self, prefix: Prefix) -> bool:
        if _is_within(prefix, self._mesh) or any(_covers(own, prefix) for own in self._own):
            return False
        return any(_covers(allowed, prefix) for allowed in self._accept)

    def pack(self, room: int, now: float) -> bytes:
        """The records that are due, those that have waited longest first."""
        packed = b""
        due = [
            (record.sent_at, announcer, record)
            for announcer, record in self._records.items()
            if record.repeats or (record.prefixes and now - record.sent_at > REFRESH_S)
        ]
        for _, announcer, record in sorted(due):
            entry = RECORD.pack(announcer, record.edition, len(record.prefixes))
            entry += b"".join(PREFIX.pack(*prefix) for prefix in record.prefixes)
            if len(packed) + len(entry) > min(room, MOST_BYTES_PER_HELLO):
                break
            packed += entry
            record.repeats, record.sent_at = max(0, record.repeats - 1), now
        return packed

    def hear(self, packed: bytes) -> None:
        while packed:
            end = RECORD.size + PREFIX.size * packed[min(len(packed), RECORD.size) - 1]
            if len(packed) < end or end > RECORD.size + PREFIX.size * MAX_ANNOUNCED:
                raise BadFrame("malformed")
            announcer, edition, _ = RECORD.unpack_from(packed)
            prefixes = list(PREFIX.iter_unpack(packed[RECORD.size : end]))
            if any(length > 32 or network & (0xFFFFFFFF >> length) for network, length in prefixes):
                raise BadFrame("malformed")
            if _is_within((announcer, 32), self._mesh):
                self._take(announcer, _Record(edition, prefixes))
            packed = packed[end:]

    def _take(self, announcer: int, heard: _Record) -> None:
        known = self._records.get(announcer)
        if known and (known.edition, known.prefixes) == (heard.edition, heard.prefixes):
            return
        if known and (heard.edition - known.edition) % (1 << 16) > 1 << 15:
            known.repeats = REPEATS  # the sender is behind
        elif announcer == self._address:
            # It is from before our restart, so we must outbid it.
            self._records[announcer] = _Record((heard.edition + 1) % (1 << 16), self._own)
        elif known or len(self._records) < MAX_NODES:
            self._records[announcer] = heard
            self.has_changed = True

    def follow(self, routes: dict[int, Link]) -> dict[Prefix, int | None]:
        """Bring prefixes in line with the routes to nodes, and return the changes."""
        self.has_changed = False
        if not self._accept:
            return {}
        # Every node picks the reachable announcer with the lowest address, so all agree.
        wanted = {
            prefix: routes[announcer].address
            for announcer in sorted(self._records.keys() & routes.keys(), reverse=True)
            for prefix in self._records[announcer].prefixes
            if self._accepts(prefix)
        }
        changes = {
            prefix: wanted.get(prefix)
            for prefix in sorted(wanted.keys() | self.routes.keys())
            if wanted.get(prefix) != self.routes.get(prefix)
        }
        self.routes = wanted
        return changes
