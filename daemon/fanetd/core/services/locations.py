"""Where every node is, spread by gossip in hellos.

A record carries its age instead of a time or a sequence number, and the younger of two wins. That
needs no shared clock, and a node that restarts has nothing to outbid. Each hop rounds the age up,
so an echo is never younger than its source. A record is passed on at once when it strays from
what was last told, and otherwise now and then.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass
from math import dist, inf
from typing import TYPE_CHECKING

from fanetd.core.links.link import Link
from fanetd.core.motion.state import Forecast, Vector
from fanetd.core.services.base import Service
from fanetd.core.wire.addresses import MAX_NODES, pack_addresses, unpack_addresses
from fanetd.core.wire.sections import LOCATIONS, BadFrame

if TYPE_CHECKING:
    from fanetd.core.node import Node

# Flags and age, then x, y and z, each as a high byte and a low word; then the velocity.
RECORD = struct.Struct("!BHbHbHbH3b")
IS_GROUND, IS_PLACED, AGE_HIGH_BITS = 0x80, 0x40, 0x3F
AGE_STEP_S = 0.1
SPEED_STEP = 0.5
FURTHEST_M = 2**23 - 1

DRONE_LIFE_S = 60.0
GROUND_LIFE_S = 24 * 3600.0
COAST_S = 10.0
REFRESH_S = 4.0
STRAY_M = 20.0
HEARSAY_SPREAD_M = 3.0


@dataclass(slots=True)
class _Record:
    time: float
    motion: Forecast | None
    is_ground: bool
    told: Forecast | None = None
    told_at: float = -inf

    def is_alive(self, now: float) -> bool:
        return now - self.time < (GROUND_LIFE_S if self.is_ground else DRONE_LIFE_S)

    def urgency(self, now: float) -> float:
        """At 1 it is due."""
        waited = (now - self.told_at) / REFRESH_S
        if self.motion and self.told:
            strayed = dist(self.motion.position_at(self.time), self.told.position_at(self.time))
            waited += strayed / STRAY_M
        return waited


class Locations(Service):
    """With `ground_only`, it spreads only the ground nodes, which costs next to nothing."""

    section = LOCATIONS

    def __init__(self, node: Node, ground_only: bool = False) -> None:
        super().__init__(node)
        self._ground_only = ground_only
        self._records: dict[int, _Record] = {}
        self._ground: set[int] = set()
        self._assumed: dict[int, Forecast] = {}

    def assume(self, address: int, position: Vector) -> None:
        """Where a node stands until it is heard of. This is told to nobody."""
        if address != self.node.address:
            self._assumed[address] = Forecast(0.0, *position, 0.0, 0.0, 0.0, HEARSAY_SPREAD_M)

    def known(self, now: float) -> dict[int, Forecast]:
        """Every other node whose position has been heard, and not yet forgotten."""
        return {
            at: motion for at in self._records | self._assumed if (motion := self.find(at, now))
        }

    def find(self, address: int, now: float) -> Forecast | None:
        """A node that has long been silent is taken to have stopped, not to fly on for ever."""
        record = self._records.get(address)
        if record is None or record.motion is None or not record.is_alive(now):
            return self._assumed.get(address)
        if now - record.time <= COAST_S:
            return record.motion
        stopped_at = record.motion.position_at(record.time + COAST_S)
        return Forecast(record.time, *stopped_at, 0.0, 0.0, 0.0, record.motion.spread)

    def ground(self, now: float) -> list[int]:
        """The other nodes that are ground nodes, with a position or without, in order."""
        return sorted([at for at in self._ground if self._records[at].is_alive(now)])

    def hello(self, room: int, now: float) -> bytes:
        for address in [at for at, record in self._records.items() if not record.is_alive(now)]:
            del self._records[address]
            self._ground.discard(address)
        chosen = {}
        if self.node.settings.ground:  # a drone's own motion is in its hello already
            chosen[self.node.address] = _Record(now, self.node.links.own_motion, True)
        due = [
            (record.is_ground, urgency, address)
            for address, record in self._records.items()
            if (urgency := record.urgency(now)) >= 1
        ]
        fitting = (room - 1) // (RECORD.size + 1)
        addresses = [*chosen, *[address for *_, address in sorted(due, reverse=True)]][:fitting]
        while addresses and len(_roster(addresses)) + RECORD.size * len(addresses) >= room:
            addresses.pop()
        packed = b""
        for address in sorted(addresses):
            record = chosen.get(address) or self._records[address]
            record.told, record.told_at = record.motion, now
            packed += _pack(record, now)
        return packed and bytes([len(addresses)]) + packed + _roster(addresses)

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        end = 1 + RECORD.size * payload[0] if payload else 0
        places = unpack_addresses(payload[end:])
        if payload and not 0 < len(places) == payload[0]:
            raise BadFrame("malformed")
        if link.hellos_heard == 1:  # a newcomer may never have met the ground
            for address in self._ground:
                self._records[address].told_at = -inf
        for address, fields in zip(places, RECORD.iter_unpack(payload[1:end]), strict=True):
            time = now - ((fields[0] & AGE_HIGH_BITS) << 16 | fields[1]) * AGE_STEP_S
            held = self._records.get(address)
            if address != link.address and (held is None or time > held.time):
                self._take(address, _unpack(fields, time), now)
        self._take(link.address, _Record(now, link.motion, link.address in places), now)

    def _take(self, address: int, heard: _Record, now: float) -> None:
        held = self._records.get(address)
        if not (heard.is_ground or (heard.motion and not self._ground_only)):
            self._records.pop(address, None)
        elif held:
            heard.told, heard.told_at = held.told, held.told_at
            self._records[address] = heard
        elif len(self._records) < MAX_NODES and self.node.accepts(address) and heard.is_alive(now):
            self._records[address] = heard
        if heard.is_ground and address in self._records:
            self._ground.add(address)
        else:
            self._ground.discard(address)


def _roster(addresses: list[int]) -> bytes:
    return pack_addresses(tuple(sorted(addresses)))


def _pack(record: _Record, now: float) -> bytes:
    age, motion = int((now - record.time) / AGE_STEP_S) + 1, record.motion
    flags = IS_GROUND * record.is_ground | IS_PLACED * bool(motion)
    position: Vector = motion.position_at(now - age * AGE_STEP_S) if motion else (0, 0, 0)
    metres = [round(max(-FURTHEST_M, min(FURTHEST_M, each))) for each in position]
    velocity = (motion.vx, motion.vy, motion.vz) if motion else (0, 0, 0)
    step = max(SPEED_STEP, max(map(abs, velocity)) / 127)  # too fast a flight keeps its heading
    return RECORD.pack(
        flags | age >> 16,
        age & 0xFFFF,
        *[part for each in metres for part in divmod(each, 1 << 16)],
        *[round(each / step) for each in velocity],
    )


def _unpack(fields: tuple[int, ...], time: float) -> _Record:
    flags, _, x_high, x, y_high, y, z_high, z, vx, vy, vz = fields
    position = (x_high << 16) + x, (y_high << 16) + y, (z_high << 16) + z
    velocity = vx * SPEED_STEP, vy * SPEED_STEP, vz * SPEED_STEP
    motion = Forecast(time, *position, *velocity, HEARSAY_SPREAD_M) if flags & IS_PLACED else None
    return _Record(time, motion, bool(flags & IS_GROUND))
