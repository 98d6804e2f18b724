"""The routes that a node announces: a table with a column for each node in its roster.

The table is bytes, a row after another. Neighbours normally have the same roster, so their
tables stack into one array with no parsing.
"""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fanetd.core.wire.addresses import pack_addresses, unpack_addresses
from fanetd.core.wire.sections import BadFrame

COST, HOPS, NUMBER, PATH = range(4)  # rows; the path takes the rest
PATH_ROWS = 4
ROWS = PATH + PATH_ROWS
NONE = 255
_HEADER = 3  # news count, roster length

# Costs span four decades, so they are coded in steps of 3.6%.
COST_OF_CODE = np.concatenate([[0.0], np.geomspace(0.002, 16.0, NONE - 1), [np.inf]])

Table = NDArray[np.uint8]


class Roster:
    """A sorted set of nodes. Paths name a node by its place in the set."""

    def __init__(self, addresses: tuple[int, ...]) -> None:
        self.addresses = addresses
        self.packed = pack_addresses(addresses)
        self.places = unpack_addresses(self.packed)
        self.columns = np.arange(len(addresses))


class Advert(Struct, gc=False):
    news: int
    """Changes whenever the table has changed enough that neighbours should look at once."""
    roster: bytes
    table: bytes

    def reachable(self) -> list[int]:
        places = unpack_addresses(self.roster)
        return [address for address, place in places.items() if self.table[place] != NONE]


def pack_advert(news: int, roster: Roster, table: Table, room: int) -> bytes:
    """Paths are cut short where the frame has no room for them, but never below one hop."""
    hops = table[HOPS].tobytes().replace(bytes([NONE]), b"")
    fitting = (room - _HEADER - len(roster.packed)) // len(roster.addresses) - PATH
    path_rows = min(max(hops) - 1, PATH_ROWS, max(1, fitting))
    header = bytes([news]) + len(roster.packed).to_bytes(2)
    return header + roster.packed + table[: PATH + max(0, path_rows)].tobytes()


def unpack_advert(payload: bytes) -> Advert:
    table_at = _HEADER + int.from_bytes(payload[1:_HEADER])
    roster, table = payload[_HEADER:table_at], payload[table_at:]
    width = len(unpack_addresses(roster))
    if not width or len(table) % width or len(table) < PATH * width:
        raise BadFrame("malformed")
    return Advert(payload[0], roster, table[: ROWS * width].ljust(ROWS * width, bytes([NONE])))


def realign(table: bytes, old_roster: bytes, roster: Roster) -> bytes:
    """The same table for another roster. Nodes that are not in both have no route."""
    old_places = unpack_addresses(old_roster)
    renamed = bytes([roster.places.get(address, NONE) for address in old_places])
    split = PATH * len(old_places)
    table = table[:split] + table[split:].translate(renamed.ljust(256, bytes([NONE])))
    aligned = np.full((ROWS, NONE + 1), NONE, np.uint8)
    aligned[:, list(renamed)] = np.frombuffer(table, np.uint8).reshape(ROWS, -1)
    return aligned[:, : len(roster.addresses)].tobytes()
