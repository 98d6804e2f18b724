"""The routes that drones keep among themselves, for when no plan covers a destination.

They are by hop count. Each node numbers its hellos, and a route carries its destination's number.
An offer is safe if its number is newer than any that we have passed on, or as new and from nearer.
No node that routes through us can make such an offer, so there are no loops.
"""

from msgspec import Struct

from fanetd.core.links.link import Link
from fanetd.core.wire.addresses import MAX_NODES, pack_addresses, unpack_addresses
from fanetd.core.wire.sections import BadFrame

NUMBERS = 256
MAX_HOPS = 32
# A node that restarts numbers its hellos anew, so a number that leads nowhere is forgotten.
FORGET_AFTER_S = 6.0

Offers = dict[int, tuple[int, int]]
"""By destination: its number, and the hops to it."""


class _Route(Struct, gc=False):
    number: int
    hops: int
    renewed_at: float


class Standby:
    def __init__(self, address: int) -> None:
        self.next_hops: dict[int, Link] = {}
        self._address = address
        self._number = 0
        self._offers: dict[int, Offers] = {}
        self._routes: dict[int, _Route] = {}

    def hear(self, link: Link, packed: bytes) -> None:
        self._offers[link.address] = unpack_offers(packed)

    def forget_all_but(self, neighbours: list[Link]) -> None:
        kept = {link.address for link in neighbours}
        self._offers = {a: offers for a, offers in self._offers.items() if a in kept}

    def choose(self, links: list[Link], now: float) -> None:
        """The fewest hops, and of those the newest number."""
        routes = {a: r for a, r in self._routes.items() if now - r.renewed_at < FORGET_AFTER_S}
        best: dict[int, tuple[int, int, int, Link]] = {}
        for link in sorted(links, key=lambda each: each.cost):
            for destination, (number, hops) in self._offers.get(link.address, {}).items():
                lead = 1
                if route := routes.get(destination):
                    lead = (number - route.number) % NUMBERS
                    if lead >= NUMBERS // 2 or (lead == 0 and hops >= route.hops):
                        continue
                if destination not in best or (hops, -lead) < best[destination][:2]:
                    best[destination] = hops, -lead, number, link
        best.pop(self._address, None)
        self.next_hops = {}
        for destination, (hops, is_newer, number, link) in best.items():
            if hops < MAX_HOPS and (destination in routes or len(routes) < MAX_NODES - 1):
                renewed_at = now if is_newer else routes[destination].renewed_at
                routes[destination] = _Route(number, hops + 1, renewed_at)
                self.next_hops[destination] = link
        self._routes = routes

    def announce(self, room: int) -> bytes:
        """If not all destinations fit, the furthest are left out."""
        self._number = (self._number + 1) % NUMBERS
        routes = [(to, self._routes[to]) for to in self.next_hops]
        offers = [(self._address, (self._number, 0))]
        offers += sorted([(to, (r.number, r.hops)) for to, r in routes], key=lambda o: o[1][1])
        while len(packed := pack_offers(dict(offers))) > room and offers:
            del offers[len(offers) * room // len(packed) :]
        return packed


def pack_offers(offers: Offers) -> bytes:
    addresses = tuple(sorted(offers))
    entries = [value for address in addresses for value in offers[address]]
    return bytes([len(addresses), *entries]) + pack_addresses(addresses)


def unpack_offers(packed: bytes) -> Offers:
    if not packed:
        raise BadFrame("malformed")
    end = 1 + 2 * packed[0]
    addresses = unpack_addresses(packed[end:])
    if len(addresses) != packed[0]:
        raise BadFrame("malformed")
    return dict(zip(addresses, zip(packed[1:end:2], packed[2:end:2], strict=True), strict=True))
