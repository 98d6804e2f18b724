"""Keeps the kernel's routes and neighbours equal to what the core wants."""

from ipaddress import IPv4Network

from fanetd.core.node import LISTEN_S
from fanetd.core.outputs import Pin, SetRoute
from fanetd.core.prefixes import REFRESH_S, Prefix
from fanetd.host.netlink import MAIN, UNREACHABLE, Survey, TableWriter

# What an earlier process left carries traffic until the core has had time to learn it again.
INHERITED_HOSTS_LIFE_S = LISTEN_S + 3.0
INHERITED_PREFIXES_LIFE_S = LISTEN_S + 2.5 * REFRESH_S


class KernelTables:
    def __init__(self, writer: TableWriter, index: int, mesh: IPv4Network) -> None:
        self._writer = writer
        self._index = index
        self._mesh = int(mesh.network_address), int(mesh.netmask)
        # The two halves beat the interface's own prefix, so that a node with no route fails
        # at once instead of waiting for ARP or leaving by a default route. Any other table must
        # let such a packet fall through to the main one.
        halves = mesh.subnets() if writer.table is MAIN else []
        self._routes: dict[Prefix, int] = {
            (int(half.network_address), half.prefixlen): UNREACHABLE for half in halves
        }
        self._pins: dict[int, bytes] = {}
        self._found = Survey()

    def install(self, change: SetRoute | Pin) -> None:
        if isinstance(change, Pin):
            self._pins.pop(change.address, None)
            if change.link_address and any(change.link_address):
                self._pins[change.address] = change.link_address
            self._write_pin(change.address)
        else:
            prefix = change.prefix, change.length
            self._routes.pop(prefix, None)
            if change.next_hop:
                self._routes[prefix] = change.next_hop
            self._writer.route(self._index, prefix, self._allowed_hop(prefix))

    def repair(self, found: Survey, age_s: float) -> None:
        """Restore what was removed behind our back, and purge what is stale."""
        self._found = found
        for address in self._pins.keys() | found.pins.keys():
            is_ours = address in self._pins or age_s >= INHERITED_HOSTS_LIFE_S
            if is_ours and self._pins.get(address) != found.pins.get(address):
                self._write_pin(address)
        for prefix in self._routes.keys() | found.routes.keys():
            life_s = INHERITED_HOSTS_LIFE_S if self._in_mesh(prefix) else INHERITED_PREFIXES_LIFE_S
            next_hop = self._allowed_hop(prefix)
            if (prefix in self._routes or age_s >= life_s) and next_hop != found.routes.get(prefix):
                self._writer.route(self._index, prefix, next_hop)

    def warnings(self) -> list[str]:
        return [
            f"{IPv4Network(prefix)} is not installed: it would outrank this host's route to {rival}"
            for prefix in self._routes
            if (rival := self._outranked_by(prefix))
        ]

    def _in_mesh(self, prefix: Prefix) -> bool:
        network, mask = self._mesh
        return prefix[0] & mask == network and 1 << (32 - prefix[1]) <= (~mask & 0xFFFFFFFF)

    def _allowed_hop(self, prefix: Prefix) -> int | None:
        return None if self._outranked_by(prefix) else self._routes.get(prefix)

    def _outranked_by(self, prefix: Prefix) -> IPv4Network | None:
        """Our metric loses a tie, but a peer's longer prefix would win whatever its metric."""
        if self._in_mesh(prefix):
            return None
        network = IPv4Network(prefix)
        for foreign, _ in self._found.foreign_routes:
            if 0 < foreign.prefixlen < network.prefixlen and network.subnet_of(foreign):
                return foreign
        return None

    def _write_pin(self, address: int) -> None:
        if address not in self._found.foreign_pins:
            self._writer.pin(self._index, address, self._pins.get(address))
