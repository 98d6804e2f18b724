"""A node's place in the hop-count tree: its root, its parent and its depth.

The root numbers its hellos, and each node repeats its parent's number with one more hop. A node
takes a parent only if that has a newer number than it has ever held, or the same number and fewer
hops. None of its descendants can, so there is no loop, and nothing counts to infinity.
"""

import struct
from math import inf

from msgspec import Struct

from fanetd.core.links.link import Link
from fanetd.core.wire.pieces import MAX_HOPS
from fanetd.core.wire.sections import BadFrame

WIRE = struct.Struct("!IHB")
NUMBERS = 1 << 16
DETACHED = 255
STALE_AFTER_S = 12.0  # longer than the longest gap between hellos
FORGET_AFTER_S = 40.0
MAX_ROOTS = 16
SOUND_DELIVERY = 0.9


class Place(Struct, frozen=True, gc=False):
    root: int
    number: int
    hops: int

    def pack(self) -> bytes:
        return WIRE.pack(self.root, self.number, self.hops)


def unpack_place(packed: bytes) -> Place:
    if len(packed) != WIRE.size:
        raise BadFrame("malformed")
    return Place(*WIRE.unpack(packed))


def is_newer(number: int, than: int) -> bool:
    return 0 < (number - than) % NUMBERS < NUMBERS // 2


class Ancestry:
    def __init__(self, address: int, is_ground: bool) -> None:
        self.parent: Link | None = None
        self.place = Place(address, 0, 0) if is_ground else None
        """None while there is no way to the ground."""
        self._address, self._is_ground = address, is_ground
        self._number = 0
        self._offers: dict[int, Place] = {}
        self._best: dict[int, tuple[Place, float]] = {}  # by root, with when its number last rose

    @property
    def is_root(self) -> bool:
        return self.place is not None and self.parent is None

    def hear(self, neighbour: int, offer: Place | None) -> None:
        self._offers.pop(neighbour, None)
        if offer and offer.root == self._address:
            # After a restart, the swarm still holds our old numbers.
            if is_newer(offer.number, self._number):
                self._number = offer.number
        elif offer and offer.hops < MAX_HOPS:
            self._offers[neighbour] = offer

    def announce(self) -> Place | None:
        """What the next hello says."""
        if self.is_root:
            self._number = (self._number + 1) % NUMBERS
            return Place(self._address, self._number, 0)
        if self.place or not self._best:
            return self.place
        return Place(root := min(self._best), self._best[root][0].number, DETACHED)

    def choose(self, links: list[Link], now: float) -> None:
        """Of several ground nodes, the one with the lowest address is the root."""
        self._best = {r: each for r, each in self._best.items() if now - each[1] < FORGET_AFTER_S}
        safe = [link for link in links if self._is_safe(self._offers.get(link.address), now)]
        self.parent = min(safe, key=self._rank, default=None)
        if not self.parent:
            self.place = Place(self._address, self._number, 0) if self._is_ground else None
            return
        offer = self._offers[self.parent.address]
        self.place = place = Place(offer.root, offer.number, offer.hops + 1)
        best, rose_at = self._best.get(place.root, (None, -inf))
        self._best[place.root] = place, rose_at if best and best.number == place.number else now

    def keep_only(self, neighbours: dict[int, Link]) -> None:
        self._offers = {a: offer for a, offer in self._offers.items() if a in neighbours}

    def _is_safe(self, offer: Place | None, now: float) -> bool:
        if not offer or (self._is_ground and offer.root > self._address):
            return False
        if offer.root not in self._best:
            return len(self._best) < MAX_ROOTS
        best, rose_at = self._best[offer.root]
        if offer.number == best.number:
            return offer.hops < best.hops and now - rose_at < STALE_AFTER_S
        return is_newer(offer.number, best.number)

    def _rank(self, link: Link) -> tuple[int, float, int, bool, float]:
        """The fewest hops over a sound link; the present parent wins a tie."""
        offer, doubt = self._offers[link.address], max(0.0, SOUND_DELIVERY - link.delivery)
        return offer.root, doubt, offer.hops, link is not self.parent, link.cost
