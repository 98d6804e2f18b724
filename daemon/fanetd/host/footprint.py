"""Everything that the daemon changes on the host. It outlives the process until it is erased."""

import socket
from contextlib import suppress
from ipaddress import IPv4Network
from pathlib import Path

from pyroute2 import AsyncIPRoute

from fanetd.core.outputs import Pin, SetRoute
from fanetd.host.kernel import KernelTables
from fanetd.host.netlink import MAIN, Survey, Table, TableWriter, survey
from fanetd.host.sysctl import Sysctls


class Footprint:
    def __init__(
        self, interface: str, announce: list[str], folder: Path, table: Table = MAIN
    ) -> None:
        self.writer = TableWriter(interface, table)
        self._interface = interface
        self._announced = [IPv4Network(each) for each in announce]
        self._sysctls = Sysctls(interface, folder)
        self._tables: KernelTables | None = None
        self._index = 0
        self._unserved: list[IPv4Network] = []

    async def adopt(self, netlink: AsyncIPRoute, index: int, mesh: IPv4Network) -> bool:
        """Begin on an interface. True if an earlier process's routes are carrying traffic."""
        self._index, self._tables = index, KernelTables(self.writer, index, mesh)
        return any((await self.repair(netlink, 0.0)).routes.values())

    def install(self, change: SetRoute | Pin) -> None:
        assert self._tables
        self._tables.install(change)

    async def repair(self, netlink: AsyncIPRoute, age_s: float) -> Survey:
        assert self._tables
        found = await survey(netlink, self._interface, self._index)
        self._tables.repair(found, age_s)
        exits = {prefix: self._exits_to(prefix, found) for prefix in self._announced}
        self._unserved = [prefix for prefix, names in exits.items() if not names]
        self._sysctls.apply(set[str]().union(*exits.values()) - {"lo"})
        return found

    async def erase(self, netlink: AsyncIPRoute) -> None:
        """Leave the host as the first of our processes found it."""
        self._tables, index = None, 0
        with suppress(OSError):
            index = socket.if_nametoindex(self._interface)
        found = await survey(netlink, self._interface, index)
        for prefix in found.routes:
            self.writer.route(index, prefix, None)
        for address in found.pins:
            self.writer.pin(index, address, None)
        self._sysctls.restore()

    def warnings(self) -> list[str]:
        return [
            *self._sysctls.warnings,
            *(self._tables.warnings() if self._tables else []),
            *(f"{each} is announced, but this host has no route to it" for each in self._unserved),
        ]

    def close(self) -> None:
        self.writer.close()

    def _exits_to(self, announced: IPv4Network, found: Survey) -> set[str]:
        """Replies come in by these interfaces, and Linux forwards by the one that they come in."""
        names = set()
        for route, index in found.foreign_routes:
            is_alike = bool(route.prefixlen) == bool(announced.prefixlen)
            if index and is_alike and route.overlaps(announced):
                with suppress(OSError):
                    names.add(socket.if_indextoname(index))
        return names
