"""What clustered nodes tell their neighbours. docs/wire-format.md has the layout."""

import struct
from math import isfinite

from msgspec import Struct

from fanetd.core.motion.state import Forecast, unpack_forecast
from fanetd.core.protocols.clusters.settings import LONGEST_HELLO_S, SHORTEST_HELLO_S
from fanetd.core.wire.addresses import pack_addresses, unpack_addresses
from fanetd.core.wire.sections import BadFrame

MERIT, SETTLED, CONNECT, ACCEPT = range(4)
_STANDING = struct.Struct("!BfI")  # flags, merit, leader
_ELECTING, _GATEWAY = 1, 2
_HEAD = struct.Struct("!H?BH")  # interval in ms, has the leader's motion, borders, gateways' bytes
_MOTION_BYTES = 19
_BORDER = struct.Struct(f"!IB{_MOTION_BYTES}s")
MAX_BORDERS = 8
LINK_TIME_STEP_S = 0.25


class Standing(Struct, frozen=True, gc=False):
    """A node's part in its cluster. It is in every hello, and in the messages of an election."""

    merit: float
    leader: int | None
    is_electing: bool
    is_gateway: bool = False

    def pack(self) -> bytes:
        flags = _ELECTING * self.is_electing | _GATEWAY * self.is_gateway
        return _STANDING.pack(flags, self.merit, self.leader or 0)


class Border(Struct, frozen=True, gc=False):
    """A member's application to be the gateway to another cluster."""

    leader: int
    motion: Forecast
    """That leader's."""
    link_time_s: float
    """Of the weaker of its two links: to its own leader, and into the other cluster."""


class Advert(Struct, frozen=True, gc=False):
    standing: Standing
    interval_s: float
    leader_motion: Forecast | None = None
    """From a member. A leader's own is in its hello already."""
    borders: tuple[Border, ...] = ()
    gateways: tuple[int, ...] = ()
    members: tuple[int, ...] = ()
    """From a leader, sorted, as are its gateways."""

    def pack(self, room: int, now: float) -> bytes:
        """What does not fit is left out: the members first, then the gateways and borders."""
        motion = self.leader_motion.pack(now) if self.leader_motion else b""
        room -= _STANDING.size + _HEAD.size + len(motion)
        borders = [
            _BORDER.pack(
                each.leader, int(each.link_time_s / LINK_TIME_STEP_S), each.motion.pack(now)
            )
            for each in self.borders[: max(0, room // _BORDER.size)]
        ]
        room -= _BORDER.size * len(borders)
        gateways, members = pack_addresses(self.gateways), pack_addresses(self.members)
        members = members if len(gateways) + len(members) <= room else b""
        gateways = gateways if len(gateways) <= room else b""
        head = _HEAD.pack(round(self.interval_s * 1000), bool(motion), len(borders), len(gateways))
        return b"".join([self.standing.pack(), head, motion, *borders, gateways, members])


def unpack_standing(packed: bytes) -> Standing:
    if len(packed) != _STANDING.size:
        raise BadFrame("malformed")
    flags, merit, leader = _STANDING.unpack(packed)
    if not isfinite(merit):
        raise BadFrame("malformed")
    return Standing(merit, leader or None, bool(flags & _ELECTING), bool(flags & _GATEWAY))


def unpack_advert(packed: bytes, now: float) -> Advert:
    if len(packed) < (motion_at := _STANDING.size + _HEAD.size):
        raise BadFrame("malformed")
    interval_ms, has_motion, borders, gateway_bytes = _HEAD.unpack_from(packed, _STANDING.size)
    borders_at = motion_at + _MOTION_BYTES * has_motion
    gateways_at = borders_at + _BORDER.size * borders
    members_at = gateways_at + gateway_bytes
    is_sane = SHORTEST_HELLO_S <= interval_ms / 1000 <= LONGEST_HELLO_S and borders <= MAX_BORDERS
    if len(packed) < members_at or not is_sane:
        raise BadFrame("malformed")
    return Advert(
        unpack_standing(packed[: _STANDING.size]),
        interval_ms / 1000,
        unpack_forecast(packed[motion_at:borders_at], now) if has_motion else None,
        tuple(
            Border(leader, unpack_forecast(motion, now), steps * LINK_TIME_STEP_S)
            for leader, steps, motion in _BORDER.iter_unpack(packed[borders_at:gateways_at])
        ),
        tuple(unpack_addresses(packed[gateways_at:members_at])),
        tuple(unpack_addresses(packed[members_at:])),
    )
