"""Writes routes and neighbours into the kernel, and reads back what is there.

Whatever is ours carries our protocol number, and routes also a metric that belongs to the
interface. A later process needs nothing else to recognise them.
"""

import errno
import logging
import os
import socket
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network
from typing import Any

from pyroute2 import AsyncIPRoute
from pyroute2.netlink import NLM_F_CREATE, NLM_F_REPLACE, NLM_F_REQUEST, rtnl
from pyroute2.netlink.exceptions import NetlinkDumpInterrupted
from pyroute2.netlink.rtnl.ndmsg import NUD_PERMANENT, ndmsg
from pyroute2.netlink.rtnl.rtmsg import RTNH_F_ONLINK, rtmsg

from fanetd.core.prefixes import Prefix
from fanetd.errors import UserError

log = logging.getLogger(__name__)

ROUTE_PROTOCOL = 197
LOWEST_METRIC = 1_000_000
MAIN_TABLE, LOCAL_TABLE = 254, 255
UNREACHABLE = 0
"""As a next hop."""

_ERROR = struct.Struct("=16xi")
# These mean that it is gone already, or that a repair will follow.
_HARMLESS = (errno.ESRCH, errno.ENOENT, errno.ENODEV, errno.ENETDOWN)


def route_metric(interface: str) -> int:
    """High, to lose to any other route to the same prefix. Rare, as `replace` overwrites equals."""
    return LOWEST_METRIC + zlib.crc32(interface.encode()) % LOWEST_METRIC


@dataclass(frozen=True)
class Table:
    number: int = MAIN_TABLE
    source: str | None = None
    """For an interface that has no address of its own."""


MAIN = Table()


class TableWriter:
    """The kernel makes a change during the call, and answers only if it refuses."""

    def __init__(self, interface: str, table: Table = MAIN) -> None:
        self.table = table
        self._metric = route_metric(interface)
        self._socket = socket.socket(
            socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK, socket.NETLINK_ROUTE
        )
        self._socket.bind((0, 0))
        self.port: int = self._socket.getsockname()[0]

    def route(self, index: int, prefix: Prefix, next_hop: int | None) -> None:
        address, length = prefix
        message = _route_message(self.table, index, self._metric, length, next_hop)
        self._send(message + address.to_bytes(4))

    def pin(self, index: int, address: int, link_address: bytes | None) -> None:
        message = ndmsg()
        message.update(family=socket.AF_INET, ifindex=index, state=NUD_PERMANENT)
        attributes: dict[str, Any] = {"NDA_DST": str(IPv4Address(address))}
        if link_address:
            attributes |= {"NDA_LLADDR": link_address.hex(":"), "NDA_PROTOCOL": ROUTE_PROTOCOL}
        kind = rtnl.RTM_NEWNEIGH if link_address else rtnl.RTM_DELNEIGH
        self._send(_encode(message, kind, attributes))

    def _send(self, message: bytes) -> None:
        self._socket.send(message)
        try:
            code = -_ERROR.unpack_from(self._socket.recv(4096))[0]
        except BlockingIOError:
            return
        if code == errno.EPERM:
            raise UserError("not allowed to change routes: run as root or with CAP_NET_ADMIN")
        if code not in _HARMLESS:
            log.warning("the kernel refused a change: %s", os.strerror(code))

    def close(self) -> None:
        self._socket.close()


@lru_cache(maxsize=1024)
def _route_message(
    table: Table, index: int, metric: int, length: int, next_hop: int | None
) -> bytes:
    """All but the destination, which comes last. Encoding is nearly all that a change costs."""
    message = rtmsg()
    message.update(family=socket.AF_INET, dst_len=length, table=table.number, proto=ROUTE_PROTOCOL)
    attributes: dict[str, Any] = {"RTA_PRIORITY": metric}
    if next_hop is None:
        message["scope"] = rtnl.rt_scope["nowhere"]
    elif next_hop == UNREACHABLE:
        message["type"] = rtnl.rt_type["unreachable"]
    else:
        message.update(type=rtnl.rt_type["unicast"], flags=RTNH_F_ONLINK)
        attributes |= {"RTA_GATEWAY": str(IPv4Address(next_hop)), "RTA_OIF": index}
        attributes |= {"RTA_PREFSRC": table.source} if table.source else {}
    kind = rtnl.RTM_DELROUTE if next_hop is None else rtnl.RTM_NEWROUTE
    return _encode(message, kind, attributes | {"RTA_DST": "0.0.0.0"})[:-4]


def _encode(message: Any, kind: int, attributes: dict[str, Any]) -> bytes:
    adds = kind in (rtnl.RTM_NEWROUTE, rtnl.RTM_NEWNEIGH)
    flags = NLM_F_REQUEST | (NLM_F_CREATE | NLM_F_REPLACE if adds else 0)
    message["header"].update(type=kind, flags=flags)
    message["attrs"] = [*map(list, attributes.items())]
    message.encode()
    return bytes(message.data)


@dataclass
class Survey:
    """What is in the kernel's tables."""

    routes: dict[Prefix, int] = field(default_factory=dict)
    pins: dict[int, bytes] = field(default_factory=dict)
    foreign_routes: list[tuple[IPv4Network, int | None]] = field(default_factory=list)
    """Each with the index of its interface. The host's own addresses are among them."""
    foreign_pins: set[int] = field(default_factory=set)


async def survey(netlink: AsyncIPRoute, interface: str, index: int) -> Survey:
    while True:
        with suppress(NetlinkDumpInterrupted):
            found = Survey()
            await _read_routes(netlink, route_metric(interface), found)
            await _read_pins(netlink, index, found)
            return found


async def _read_routes(netlink: AsyncIPRoute, metric: int, found: Survey) -> None:
    async for route in await netlink.route("dump", family=socket.AF_INET):
        prefix = int(IPv4Address(route.get("dst") or 0)), route["dst_len"]
        if route["proto"] != ROUTE_PROTOCOL:
            if route["table"] in (MAIN_TABLE, LOCAL_TABLE):
                found.foreign_routes.append((IPv4Network(prefix), route.get("oif")))
        elif route.get("priority") == metric:
            found.routes[prefix] = int(IPv4Address(route.get("gateway") or UNREACHABLE))


async def _read_pins(netlink: AsyncIPRoute, index: int, found: Survey) -> None:
    async for entry in await netlink.neigh("dump", family=socket.AF_INET):
        if entry["ifindex"] == index and entry["state"] & NUD_PERMANENT:
            address = int(IPv4Address(entry.get("dst")))
            if entry.get("protocol") == ROUTE_PROTOCOL:
                found.pins[address] = bytes.fromhex(entry.get("lladdr").replace(":", ""))
            else:
                found.foreign_pins.add(address)
