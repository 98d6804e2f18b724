"""The ring's three messages. docs/wire-format.md has their layout."""

import struct
from math import hypot

from msgspec import Struct

from fanetd.core.motion.state import Forecast, Vector, unpack_forecast
from fanetd.core.wire.sections import BadFrame

TOPIC = 3
MAX_MEMBERS = 64
AHEAD_S = (4.0, 8.0)
POSITION_LIFE_S = 10.0
NEAR_EARTH_M = (6.3e6, 6.5e6)

_NO_POSITION = 0xFFFF
_POSITION = struct.Struct("!H19s")  # age in milliseconds, forecast
_EPOCH = struct.Struct("!II")
_MEMBER = struct.Struct("!II6s")
_BEAT = struct.Struct("!IB")
_STANDING = struct.Struct("!I6s??")
_MOVES = struct.Struct(f"!{3 * len(AHEAD_S)}h")

Epoch = tuple[int, int]
"""Names a plan: a number that the controller drew when it started, and a count."""
NO_EPOCH: Epoch = (0, 0)


class Position(Struct, frozen=True, gc=False):
    """A forecast as of `time`. It stays packed, since most are only passed on."""

    time: float
    packed: bytes

    def at(self, now: float) -> Vector:
        return unpack_forecast(self.packed, self.time).position_at(now)


def position_of(forecast: Forecast, time: float) -> Position:
    return Position(time, forecast.pack(time))


class Member(Struct, frozen=True, gc=False):
    address: int
    token: int
    """Drawn whenever its radio starts, so that no earlier plan or beat can pass for a new one."""
    link_address: bytes


class Plan(Struct, frozen=True):
    """From the ground to all. Each member sends to the next. With no members, there is no ring."""

    epoch: Epoch
    members: list[Member]
    positions: list[Position | None]

    def pack(self, now: float) -> bytes:
        members = [
            _MEMBER.pack(each.address, each.token, each.link_address) for each in self.members
        ]
        return _EPOCH.pack(*self.epoch) + b"".join(members) + _pack_positions(self.positions, now)


def unpack_plan(packed: bytes, now: float) -> Plan:
    count = _count(len(packed) - _EPOCH.size, _MEMBER.size + _POSITION.size)
    end = _EPOCH.size + count * _MEMBER.size
    members = [Member(*each) for each in _MEMBER.iter_unpack(packed[_EPOCH.size : end])]
    if count == 1 or len({each.address for each in members}) < count:
        raise BadFrame("malformed")
    return Plan(_EPOCH.unpack_from(packed), members, _unpack_positions(packed[end:], now))


class Beat(Struct, frozen=True):
    """From each member to the next, over the ring."""

    epoch: Epoch
    number: int
    links_up: int
    """How many links in a row, ending at the sender, are known to work."""
    positions: list[Position | None]

    def pack(self, now: float) -> bytes:
        head = _EPOCH.pack(*self.epoch) + _BEAT.pack(self.number, self.links_up)
        return head + _pack_positions(self.positions, now)


def unpack_beat(packed: bytes, now: float) -> Beat:
    start = _EPOCH.size + _BEAT.size
    _count(len(packed) - start, _POSITION.size)
    number, links_up = _BEAT.unpack_from(packed, _EPOCH.size)
    return Beat(
        _EPOCH.unpack_from(packed), number, links_up, _unpack_positions(packed[start:], now)
    )


class Standing(Struct, frozen=True):
    """From each node that has the radio, to the ground."""

    epoch: Epoch
    token: int
    link_address: bytes
    hears: bool
    is_up: bool
    position: Position | None
    moves: list[float]
    """From that position to those at `AHEAD_S`, as x, y and z in turn."""

    def pack(self, now: float) -> bytes:
        return (
            _EPOCH.pack(*self.epoch)
            + _STANDING.pack(self.token, self.link_address, self.hears, self.is_up)
            + _MOVES.pack(*[round(min(max(each, -32e3), 32e3)) for each in self.moves])
            + _pack_positions([self.position], now)
        )


def unpack_standing(packed: bytes, now: float) -> Standing:
    moves_at = _EPOCH.size + _STANDING.size
    if len(packed) != moves_at + _MOVES.size + _POSITION.size:
        raise BadFrame("malformed")
    token, link_address, hears, is_up = _STANDING.unpack_from(packed, _EPOCH.size)
    [position] = _unpack_positions(packed[-_POSITION.size :], now)
    if position and not NEAR_EARTH_M[0] < hypot(*position.at(now)) < NEAR_EARTH_M[1]:
        position = None
    moves = list(_MOVES.unpack_from(packed, moves_at))
    return Standing(_EPOCH.unpack_from(packed), token, link_address, hears, is_up, position, moves)


def _count(size: int, each: int) -> int:
    if size % each or not 0 <= size <= MAX_MEMBERS * each:
        raise BadFrame("malformed")
    return size // each


def _pack_positions(positions: list[Position | None], now: float) -> bytes:
    return b"".join(
        _POSITION.pack(max(0, round((now - each.time) * 1000)), each.packed)
        if each and now - each.time < POSITION_LIFE_S
        else _POSITION.pack(_NO_POSITION, b"")
        for each in positions
    )


def _unpack_positions(packed: bytes, now: float) -> list[Position | None]:
    return [_unpack_position(age, place, now) for age, place in _POSITION.iter_unpack(packed)]


def _unpack_position(age_ms: int, packed: bytes, now: float) -> Position | None:
    if age_ms == _NO_POSITION:
        return None
    unpack_forecast(packed, now)  # so that a bad one is refused now, and not when it is used
    return Position(now - age_ms / 1000, packed)
