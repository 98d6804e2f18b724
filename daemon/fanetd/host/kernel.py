"""Keeps the kernel's routes and neighbours equal to what the core wants."""

import asyncio
import errno
import logging
from ipaddress import IPv4Address, IPv4Network
from socket import AF_INET

from pyroute2 import AsyncIPRoute, NetlinkError

from fanetd.core.outputs import Pin, SetRoute
from fanetd.errors import UserError

log = logging.getLogger(__name__)

ROUTE_PROTOCOL = 197
# `replace` overwrites any route of equal metric, whoever owns it, so ours is an unusual one.
ROUTE_METRIC = 197
MAIN_TABLE = 254
ONLINK = 4
NUD_PERMANENT = 0x80
UNREACHABLE = 0
"""As a next hop."""

Prefix = tuple[int, int]


def _text(address: int) -> str:
    return str(IPv4Address(address))


class KernelTables:
    """Wishes are noted at once and written in the background, the latest for each prefix."""

    def __init__(self, netlink: AsyncIPRoute, index: int, mesh: IPv4Network) -> None:
        self._netlink = netlink
        self._index = index
        # The two halves beat the interface's own prefix, so that a node with no route fails
        # at once instead of waiting for ARP or leaving by a default route.
        self._routes: dict[Prefix, int] = {
            (int(half.network_address), half.prefixlen): UNREACHABLE for half in mesh.subnets()
        }
        self._pins: dict[int, bytes] = {}
        self._inherited_routes: set[Prefix] = set()
        self._inherited_pins: set[int] = set()
        self._stale_routes: dict[Prefix, None] = {}
        self._stale_pins: set[int] = set()
        self._has_work = asyncio.Event()

    def want(self, change: SetRoute | Pin) -> None:
        if isinstance(change, Pin):
            self._pins.pop(change.address, None)
            if change.link_address and any(change.link_address):
                self._pins[change.address] = change.link_address
            self._stale_pins.add(change.address)
        else:
            prefix = change.prefix, change.length
            self._routes.pop(prefix, None)
            if change.next_hop:
                self._routes[prefix] = change.next_hop
            self._stale_routes[prefix] = None
        self._has_work.set()

    async def inherit(self) -> None:
        """Note what an earlier process left. It keeps carrying traffic until `purge_inherited`."""
        self._inherited_routes = set(await self._installed_routes())
        self._inherited_pins = {
            int(IPv4Address(neighbour.get("dst")))
            async for neighbour in await self._netlink.neigh("dump", family=AF_INET)
            if neighbour["ifindex"] == self._index and neighbour.get("protocol") == ROUTE_PROTOCOL
        }

    def purge_inherited(self) -> None:
        self._stale_routes |= dict.fromkeys(self._inherited_routes - self._routes.keys())
        self._stale_pins |= self._inherited_pins - self._pins.keys()
        self._inherited_routes, self._inherited_pins = set(), set()
        self._has_work.set()

    async def repair(self) -> None:
        """Restore whatever was removed behind our back, as a link going down does."""
        installed = await self._installed_routes()
        self._stale_routes |= {
            prefix: None for prefix, hop in self._routes.items() if installed.get(prefix) != hop
        }
        self._stale_pins |= self._pins.keys()
        self._has_work.set()

    async def clear(self) -> None:
        self._stale_routes |= dict.fromkeys(self._routes)
        self._stale_pins |= self._pins.keys()
        self._routes, self._pins = {}, {}
        self.purge_inherited()
        await self._write_changes()

    async def run(self) -> None:
        while await self._has_work.wait():
            self._has_work.clear()
            await self._write_changes()

    async def _installed_routes(self) -> dict[Prefix, int]:
        installed = {}
        dump = await self._netlink.route("dump", family=AF_INET, proto=ROUTE_PROTOCOL)
        async for route in dump:
            prefix = int(IPv4Address(route.get("dst") or 0)), route["dst_len"]
            if route.get("oif") == self._index:
                installed[prefix] = int(IPv4Address(route.get("gateway") or prefix[0]))
            elif self._routes.get(prefix) == UNREACHABLE:
                installed[prefix] = UNREACHABLE
        return installed

    async def _write_changes(self) -> None:
        while self._stale_pins or self._stale_routes:
            try:
                # Pins go first, so that no new next hop waits for ARP.
                if self._stale_pins:
                    await self._write_pin(self._stale_pins.pop())
                else:
                    prefix = next(iter(self._stale_routes))
                    del self._stale_routes[prefix]
                    await self._write_route(prefix)
            except NetlinkError as error:
                if error.code == errno.EPERM:
                    raise UserError(
                        "not allowed to change routes: run as root or with CAP_NET_ADMIN"
                    ) from None
                # These mean that it is gone already, or that a repair will follow.
                if error.code not in (errno.ESRCH, errno.ENOENT, errno.ENODEV, errno.ENETDOWN):
                    log.warning("the kernel refused a change: %s", error)

    async def _write_pin(self, address: int) -> None:
        neighbour = {"ifindex": self._index, "dst": _text(address)}
        if link_address := self._pins.get(address):
            await self._netlink.neigh(
                "replace",
                lladdr=link_address.hex(":"),
                state=NUD_PERMANENT,
                protocol=ROUTE_PROTOCOL,
                **neighbour,
            )
        else:
            await self._netlink.neigh("del", **neighbour)

    async def _write_route(self, prefix: Prefix) -> None:
        route = {
            "dst": _text(prefix[0]),
            "dst_len": prefix[1],
            "table": MAIN_TABLE,
            "proto": ROUTE_PROTOCOL,
            "priority": ROUTE_METRIC,
        }
        next_hop = self._routes.get(prefix)
        if next_hop is None:
            await self._netlink.route("del", scope="nowhere", **route)
        elif next_hop == UNREACHABLE:
            await self._netlink.route("replace", type="unreachable", **route)
        else:
            await self._netlink.route(
                "replace", gateway=_text(next_hop), oif=self._index, flags=ONLINK, **route
            )
