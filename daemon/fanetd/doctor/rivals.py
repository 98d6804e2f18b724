"""Looks for other programs that route the mesh."""

from contextlib import suppress
from ipaddress import IPv4Network
from pathlib import Path
from socket import AF_INET

from pyroute2 import IPRoute

from fanetd.doctor.finding import Findings, fault, note
from fanetd.doctor.interface import usable_interface
from fanetd.doctor.node import Node
from fanetd.host.netlink import ROUTE_PROTOCOL

ROUTERS = {"babeld", "batmand", "bird", "bmx6", "bmx7", "olsrd", "olsrd2", "zebra"}
RTPROT_KERNEL = 2
ROUTES_SHOWN = 3


def check_other_routers(node: Node) -> Findings:
    name = node.config.interface
    for pid, program, arguments in _routers_here():
        mend = f"stop it (sudo systemctl disable --now {program}), or keep it off {name}"
        if name in arguments:
            yield fault("other-router", f"{program} (process {pid}) routes on {name}", mend)
        else:
            yield note("other-router", f"{program} (process {pid}) may route on {name}", mend)
    if (interface := usable_interface(node.config)) and (routes := _foreign_routes(interface.mesh)):
        yield fault(
            "foreign-routes",
            f"{len(routes)} routes into the mesh are not fanetd's, and may win over its own: "
            + ", ".join(routes[:ROUTES_SHOWN]),
            "stop the program that made them, and remove them with `sudo ip route del`",
        )
    if node.daemon.is_absent and _is_bound(node.config.port):
        yield fault(
            "port-in-use",
            f"a program has UDP port {node.config.port}, and does not answer in "
            f"{node.daemon.folder}",
            "if it is fanetd, give the doctor its --state-dir; `sudo ss -ulpn` names it",
        )


def _routers_here() -> list[tuple[str, str, list[str]]]:
    """Those of this network namespace, which is told by an inode that any user may look at."""
    here, found = Path("/proc/self/net/dev").stat().st_ino, []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            program = (process / "comm").read_text().strip()
            if program in ROUTERS and (process / "net/dev").stat().st_ino == here:
                found.append((process.name, program, (process / "cmdline").read_text().split("\0")))
    return found


def _foreign_routes(mesh: IPv4Network) -> list[str]:
    with IPRoute() as netlink:
        routes = [
            (IPv4Network((route.get("dst") or 0, route["dst_len"])), route["proto"])
            for route in netlink.route("dump", family=AF_INET)
            if route["proto"] not in (RTPROT_KERNEL, ROUTE_PROTOCOL)
        ]
    return [
        f"{prefix} (proto {protocol})"
        for prefix, protocol in routes
        if prefix.subnet_of(mesh) and prefix != mesh
    ]


def _is_bound(port: int) -> bool:
    sockets = Path("/proc/self/net/udp").read_text().splitlines()[1:]
    return any(line.split()[1].endswith(f":{port:04X}") for line in sockets)
