"""A sorted set of IPv4 addresses in a few bytes: gaps between runs of consecutive ones."""

from functools import lru_cache

from fanetd.core.wire.sections import BadFrame

MAX_NODES = 254


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


# Sets change far less often than they are sent, hence the caches.
@lru_cache(maxsize=1024)
def pack_addresses(addresses: tuple[int, ...]) -> bytes:
    runs: list[list[int]] = []
    previous = 0
    for address in addresses:
        if runs and address == previous + 1:
            runs[-1][1] += 1
        else:
            runs.append([address - previous, 0])
        previous = address
    return b"".join(
        _varint(gap << 1 | 1) + bytes([following]) if following else _varint(gap << 1)
        for gap, following in runs
    )


@lru_cache(maxsize=1024)
def unpack_addresses(packed: bytes) -> dict[int, int]:
    """Map each address to its place in the set. The result is shared: do not change it."""
    places: dict[int, int] = {}
    address = value = shift = 0
    remaining = iter(packed)
    for byte in remaining:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte & 0x80 and shift < 35:
            continue
        following = next(remaining, -1) if value & 1 else 0
        first = address + (value >> 1)
        if byte & 0x80 or following < 0 or first == address or first + following >> 32:
            raise BadFrame("malformed")
        for address in range(first, first + following + 1):
            places[address] = len(places)
        if len(places) > MAX_NODES:
            raise BadFrame("malformed")
        value = shift = 0
    if shift:
        raise BadFrame("malformed")
    return places
