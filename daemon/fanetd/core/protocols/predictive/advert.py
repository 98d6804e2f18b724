"""The routes that a node announces: a table with a column for each node in its roster.

The table is bytes, a row after another. Neighbours normally have the same roster, so their
tables stack into one array with no parsing. An *update* holds only some of the columns.
"""

import struct

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fanetd.core.wire.addresses import pack_addresses, unpack_addresses
from fanetd.core.wire.sections import BadFrame

COST, HOPS, NUMBER, PATH = range(4)  # rows; the path takes the rest
PATH_ROWS = 4
ROWS = PATH + PATH_ROWS
NONE = 255
_NONE = bytes([NONE])
_HEADER = struct.Struct("!BBH")  # news count, columns in an update or 0, roster length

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

    def aligned(self, roster: bytes) -> bytes:
        if self.roster != roster:
            self.table, self.roster = realign(self.table, self.roster, roster), roster
        return self.table


def pack_advert(news: int, roster: Roster, table: Table, room: int, only: bytes = b"") -> bytes:
    """The whole table, or an update of the columns in `only`.

    Paths are cut short where the frame has no room for them, but never below one hop.
    """
    head = _HEADER.pack(news, len(only), len(roster.packed)) + roster.packed + only
    if only:
        table = table.take(list(only), 1)
    longest = max(table[HOPS].tobytes().replace(_NONE, b""), default=0)
    fitting = (room - len(head)) // table.shape[1] - PATH
    path_rows = max(0, min(longest - 1, PATH_ROWS, max(1, fitting)))
    return head + table[: PATH + path_rows].tobytes()


def unpack_advert(payload: bytes, previous: Advert | None) -> Advert:
    """An update is laid over the sender's `previous` advert."""
    if len(payload) < _HEADER.size:
        raise BadFrame("malformed")
    news, updated, roster_length = _HEADER.unpack_from(payload)
    roster_end = _HEADER.size + roster_length
    roster, table = payload[_HEADER.size : roster_end], payload[roster_end + updated :]
    nodes = len(unpack_addresses(roster))
    width = updated or nodes
    if not width or len(table) % width or len(table) < PATH * width:
        raise BadFrame("malformed")
    table = table[: ROWS * width].ljust(ROWS * width, _NONE)
    if updated:
        merged = bytearray(previous.aligned(roster) if previous else _NONE * ROWS * nodes)
        for column, place in enumerate(payload[roster_end : roster_end + updated]):
            if place >= nodes:
                raise BadFrame("malformed")
            merged[place::nodes] = table[column::width]
        table = bytes(merged)
    return Advert(news, roster, table)


def realign(table: bytes, old_roster: bytes, new_roster: bytes) -> bytes:
    """The same table for another roster. Nodes that are not in both have no route."""
    old_places, new_places = unpack_addresses(old_roster), unpack_addresses(new_roster)
    renamed = bytes([new_places.get(address, NONE) for address in old_places])
    split = PATH * len(old_places)
    table = table[:split] + table[split:].translate(renamed.ljust(256, _NONE))
    aligned = np.full((ROWS, NONE + 1), NONE, np.uint8)
    aligned[:, list(renamed)] = np.frombuffer(table, np.uint8).reshape(ROWS, len(old_places))
    return aligned[:, : len(new_places)].tobytes()
