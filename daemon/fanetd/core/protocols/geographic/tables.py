"""A byte for each of some nodes, as hellos carry it."""

from fanetd.core.wire.addresses import MAX_NODES, pack_addresses, unpack_addresses
from fanetd.core.wire.sections import BadFrame

HEADER_BYTES = 3  # count, and length of the address set
STEPS = 255


def pack_table(table: dict[int, int], room: int) -> bytes:
    """If they do not all fit, the last entries are left out."""
    kept = list(table)[:MAX_NODES]
    while True:
        addresses = tuple(sorted(kept))
        roster = pack_addresses(addresses)
        excess = HEADER_BYTES + len(kept) + len(roster) - room
        if excess <= 0 or not kept:
            header = bytes([len(kept)]) + len(roster).to_bytes(2)
            return header + roster + bytes([table[address] for address in addresses])
        del kept[-1 - excess // 6 :]


def unpack_tables(packed: bytes, count: int) -> list[dict[int, int]]:
    """Exactly `count` tables, one after another."""
    tables = []
    for _ in range(count):
        if len(packed) < HEADER_BYTES:
            raise BadFrame("malformed")
        values_at = HEADER_BYTES + int.from_bytes(packed[1:HEADER_BYTES])
        end = values_at + packed[0]
        places = unpack_addresses(packed[HEADER_BYTES:values_at])
        if len(packed) < end or len(places) != packed[0]:
            raise BadFrame("malformed")
        tables.append(dict(zip(places, packed[values_at:end], strict=True)))
        packed = packed[end:]
    if packed:
        raise BadFrame("malformed")
    return tables


def to_byte(value: float, limit: float) -> int:
    """For a value between `-limit` and `limit`."""
    return max(0, min(STEPS, round((value + limit) / (2 * limit) * STEPS)))


def from_byte(code: int, limit: float) -> float:
    return code / STEPS * 2 * limit - limit
