"""A datagram in the courier's care, and the two messages that pass it on."""

import struct

from msgspec import Struct

from fanetd.core.services.courier.settings import LARGEST_PAYLOAD, LONGEST_LIFETIME_S
from fanetd.core.wire.sections import BadFrame

PARCELS, RECEIPTS = b"\0", b"\1"
RUN_BYTES = 8
BATCH = struct.Struct("!cI")  # PARCELS, batch number
PARCEL = struct.Struct("!12sHIIH")  # name, hops, milliseconds lived and left, length
RECEIPT = struct.Struct("!IB")  # batch number, how many of its first parcels were taken
MOST_HOPS = 0xFFFF
MOST_PER_BATCH = 0xFF


class Parcel(Struct, frozen=True, array_like=True, gc=False):
    name: bytes
    """Its sender's address, the random id of that daemon's run, and a count: 4 bytes each."""
    hops: int
    born: float
    expires: float
    """Both times are on this node's own clock."""
    payload: bytes

    @property
    def sender(self) -> int:
        return int.from_bytes(self.name[:4])


def pack_batch(number: int, parcels: list[Parcel], now: float) -> bytes:
    packed = [BATCH.pack(PARCELS, number)]
    for each in parcels:
        lived, left = _milliseconds(now - each.born), _milliseconds(each.expires - now)
        packed += PARCEL.pack(each.name, each.hops, lived, left, len(each.payload)), each.payload
    return b"".join(packed)


def _milliseconds(seconds: float) -> int:
    return int(1000 * max(0.0, min(LONGEST_LIFETIME_S, seconds)))


def unpack_batch(packed: bytes, now: float) -> tuple[int, list[Parcel]]:
    """The parcels as the receiver would hold them, with this hop counted."""
    parcels: list[Parcel] = []
    at = BATCH.size
    while at + PARCEL.size <= len(packed) and len(parcels) < MOST_PER_BATCH:
        name, hops, lived, left, length = PARCEL.unpack_from(packed, at)
        at += PARCEL.size + length
        if length > LARGEST_PAYLOAD or max(lived, left) > 1000 * LONGEST_LIFETIME_S:
            raise BadFrame("malformed")
        times = now - lived / 1000, now + left / 1000
        parcels.append(Parcel(name, min(MOST_HOPS, hops + 1), *times, packed[at - length : at]))
    if at != len(packed) or not parcels:
        raise BadFrame("malformed")
    return BATCH.unpack_from(packed)[1], parcels


def pack_receipts(receipts: list[tuple[int, int]]) -> bytes:
    return RECEIPTS + b"".join([RECEIPT.pack(*each) for each in receipts])


def unpack_receipts(packed: bytes) -> list[tuple[int, int]]:
    if packed[:1] != RECEIPTS or len(packed) == 1 or (len(packed) - 1) % RECEIPT.size:
        raise BadFrame("malformed")
    return list(RECEIPT.iter_unpack(packed[1:]))
