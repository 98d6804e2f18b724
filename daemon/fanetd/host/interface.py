"""Finds the mesh interface, and notices when it or our routes are changed by others."""

import asyncio
import socket
import struct
from ipaddress import IPv4Interface, IPv4Network
from typing import Any

from pyroute2 import AsyncIPRoute
from pyroute2.netlink import rtnl

from fanetd.core.node import Interface
from fanetd.errors import UserError
from fanetd.host.netlink import ROUTE_PROTOCOL

IFF_UP = 1
RTMGRP_IPV4_NETCONF = 1 << 23
SETTLE_S = 0.05
SMALLEST_MTU = 1280
# Message type and sender from the netlink header, then `rtm_protocol` if it is a route.
_EVENT = struct.Struct("=4xH6xI5xB")


class NotReady(Exception):
    """The interface cannot be used yet. The message says why."""


async def find_link(netlink: AsyncIPRoute, name: str) -> Any:
    links = {link.get("ifname"): link async for link in await netlink.link("dump")}
    link = links.get(name)
    if link is None:
        raise NotReady(f"there is no interface {name} (there are: {', '.join(links)})")
    if not link["flags"] & IFF_UP:
        raise NotReady(f"{name} is down")
    return link


def link_address_of(link: Any) -> bytes:
    return bytes.fromhex((link.get("address") or "").replace(":", "")).ljust(6, b"\0")[:6]


async def find_interface(
    netlink: AsyncIPRoute, name: str, mesh: str | None
) -> tuple[int, Interface]:
    """The interface's index, and what the core needs to know of it."""
    link = await find_link(netlink, name)
    addresses = [
        IPv4Interface((each.get("local"), each["prefixlen"]))
        async for each in await netlink.addr("dump", family=socket.AF_INET, index=link["index"])
    ]
    addresses = [each for each in addresses if not mesh or each.ip in IPv4Network(mesh)]
    if not addresses:
        raise NotReady(f"{name} has no IPv4 address" + (f" in {mesh}" if mesh else ""))
    network = IPv4Network(mesh) if mesh else addresses[0].network
    if not 8 <= network.prefixlen <= 30:
        raise UserError(
            f"{name} has the address {addresses[0]}, which does not say who is in the swarm: "
            "give --mesh with the prefix that holds every node's address"
        )
    if link.get("mtu") < SMALLEST_MTU:
        raise UserError(f"{name} has an MTU of {link.get('mtu')}; fanetd needs {SMALLEST_MTU}")
    mtu = min(1500, link.get("mtu"))
    return link["index"], Interface(name, int(addresses[0].ip), network, link_address_of(link), mtu)


class KernelEvents:
    """Reads only headers: decoding each of our own route changes would cost more than making it."""

    def __init__(self, own_port: int, all_routes: bool) -> None:
        self._own_port = own_port
        self._all_routes = all_routes
        self._changed = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._socket = socket.socket(
            socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK, socket.NETLINK_ROUTE
        )
        groups = rtnl.RTMGRP_LINK | rtnl.RTMGRP_IPV4_IFADDR | rtnl.RTMGRP_IPV4_ROUTE
        self._socket.bind((0, groups | RTMGRP_IPV4_NETCONF))
        self._loop.add_reader(self._socket, self._read)

    async def wait(self) -> None:
        """Returns when the kernel is worth another look."""
        await self._changed.wait()
        await asyncio.sleep(SETTLE_S)
        self._changed.clear()

    def look_again_in(self, seconds: float) -> None:
        self._loop.call_later(seconds, self._changed.set)

    def close(self) -> None:
        self._loop.remove_reader(self._socket)
        self._socket.close()

    def _read(self) -> None:
        while True:
            try:
                kind, sender, protocol = _EVENT.unpack_from(self._socket.recv(_EVENT.size))
            except BlockingIOError:
                return
            except OSError:
                return self._changed.set()  # events were lost
            is_route = kind in (rtnl.RTM_NEWROUTE, rtnl.RTM_DELROUTE)
            matters = not is_route or protocol == ROUTE_PROTOCOL or self._all_routes
            if matters and sender != self._own_port:
                self._changed.set()
