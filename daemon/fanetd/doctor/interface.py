"""Checks that the interface can be used, and that nothing forwards underneath it."""

import asyncio
from typing import Any

from pyroute2 import AsyncIPRoute, IPRoute

from fanetd.config import Config
from fanetd.core.node import Interface
from fanetd.doctor.finding import Finding, Findings, fault
from fanetd.doctor.node import Node
from fanetd.errors import UserError
from fanetd.host.interface import IFF_UP, NotReady, find_interface

IFF_RUNNING = 0x40


def _as_the_daemon_finds_it(config: Config) -> Interface:
    async def find() -> Interface:
        async with AsyncIPRoute() as netlink:
            return (await find_interface(netlink, config.interface, config.mesh))[1]

    return asyncio.run(find())


def usable_interface(config: Config) -> Interface | None:
    try:
        return _as_the_daemon_finds_it(config)
    except (NotReady, UserError):
        return None


def check_interface(node: Node) -> Findings:
    name = node.config.interface
    with IPRoute() as netlink:
        links = {link["index"]: link for link in netlink.link("dump")}
    link = next((each for each in links.values() if each.get("ifname") == name), None)
    try:
        _as_the_daemon_finds_it(node.config)
    except NotReady as reason:
        yield _not_ready(name, link, reason)
    except UserError as error:
        yield fault("interface-unfit", error, f"change {name}'s settings with `ip`, or `mesh`")
    if link:
        yield from check_link(link, links.get(link.get("master")))


def _not_ready(name: str, link: Any, reason: NotReady) -> Finding:
    if link is None:
        return fault("interface-absent", reason, "plug the radio in, or correct `interface`")
    if not link["flags"] & IFF_UP:
        mend = f"sudo ip link set {name} up; if that is refused, sudo rfkill unblock wifi"
        return fault("interface-down", reason, mend)
    mend = f"give it one of its own, such as: sudo ip address add 10.77.0.1/24 dev {name}"
    return fault("no-address", reason, mend)


def check_link(link: Any, master: Any) -> Findings:
    name = link.get("ifname")
    if link["flags"] & IFF_UP and not link["flags"] & IFF_RUNNING:
        mend = f"check its cable, or for Wi-Fi: sudo systemctl restart fanetd-adhoc@{name}"
        yield fault("no-carrier", f"{name} is up, but has joined no network", mend)
    if link.get(("linkinfo", "kind")) == "batadv":
        yield fault(
            "batman",
            f"{name} is a batman-adv mesh, which hides the real links from fanetd",
            "take the radio out of it, and give fanetd the radio's own interface",
        )
    if master:
        kind = master.get(("linkinfo", "kind"))
        yield fault(
            "batman" if kind == "batadv" else "interface-enslaved",
            f"{name} is a port of {master.get('ifname')} ({kind}), which takes its frames",
            f"sudo ip link set {name} nomaster",
        )
