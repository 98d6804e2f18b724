"""Chirps on the wire. Those that leave together share one description of their sender."""

import struct

from msgspec import Struct

from fanetd.core.motion.state import Forecast, unpack_forecast
from fanetd.core.wire.sections import BadFrame

FIRST_TTL = 32
SEQUENCES = 1 << 16
NO_NEXT_HOP = 0

_HEADER = struct.Struct("!BB")  # cohesion in 255ths, bytes of motion that follow
_CHIRP = struct.Struct("!IIfHB")


class Chirp(Struct, frozen=True, gc=False):
    originator: int
    next_hop: int
    """The sender's, towards the originator."""
    value: float
    sequence: int
    ttl: int


class Sender(Struct, frozen=True, gc=False):
    cohesion: float
    motion: Forecast | None


def is_newer(sequence: int, than: int) -> bool:
    return 0 < (sequence - than) % SEQUENCES < SEQUENCES // 2


def pack_chirps(sender: Sender, chirps: list[Chirp], room: int, now: float) -> list[bytes]:
    """As few payloads as hold them."""
    motion = sender.motion.pack(now) if sender.motion else b""
    head = _HEADER.pack(round(sender.cohesion * 255), len(motion)) + motion
    packed = [_CHIRP.pack(c.originator, c.next_hop, c.value, c.sequence, c.ttl) for c in chirps]
    fitting = max(1, (room - len(head)) // _CHIRP.size)
    return [head + b"".join(packed[at : at + fitting]) for at in range(0, len(packed), fitting)]


def unpack_chirps(payload: bytes, now: float) -> tuple[Sender, list[Chirp]]:
    if len(payload) < _HEADER.size:
        raise BadFrame("malformed")
    cohesion, motion_bytes = _HEADER.unpack_from(payload)
    end = _HEADER.size + motion_bytes
    if len(payload) <= end or (len(payload) - end) % _CHIRP.size:
        raise BadFrame("malformed")
    motion = unpack_forecast(payload[_HEADER.size : end], now) if motion_bytes else None
    chirps = [Chirp(*fields) for fields in _CHIRP.iter_unpack(payload[end:])]
    for chirp in chirps:
        if not (0 <= chirp.value <= 1 and 0 < chirp.ttl <= FIRST_TTL):  # NaN fails too
            raise BadFrame("malformed")
    return Sender(cohesion / 255, motion), chirps
