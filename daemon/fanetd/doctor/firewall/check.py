"""Checks that the firewall lets hellos in and out, and lets this node relay."""

import os
from ipaddress import IPv4Network
from pathlib import Path
from typing import NamedTuple

from fanetd.core.node import Interface
from fanetd.doctor.finding import Findings, fault, note
from fanetd.doctor.firewall.iptables import read_iptables
from fanetd.doctor.firewall.nftables import NFT, read_nftables
from fanetd.doctor.firewall.rules import Packet, Tables, droppers
from fanetd.doctor.host import is_net_admin
from fanetd.doctor.interface import usable_interface
from fanetd.doctor.node import Node
from fanetd.doctor.programs import output_of

EVERYONE = IPv4Network("255.255.255.255")
MAVLINK_PORT = 14550
# Both back ends can hold rules at once. An old system has only the plain name, for the legacy one.
IPTABLES_NFT, IPTABLES_LEGACY, IPTABLES = "iptables-nft", "iptables-legacy", "iptables"
LEGACY_TABLES = Path("/proc/net/ip_tables_names")  # it takes more than CAP_NET_ADMIN to read


class Need(NamedTuple):
    finding: str
    what: str
    packet: Packet
    iptables_match: str
    nft_match: str


def check_firewall(node: Node) -> Findings:
    if not is_net_admin() or (LEGACY_TABLES.exists() and not os.access(LEGACY_TABLES, os.R_OK)):
        problem = "this user may not read all of the firewall's rules"
        yield note("firewall-unchecked", problem, "run the doctor with sudo")
    if is_net_admin() and (interface := usable_interface(node.config)):
        listed, saved = output_of(NFT, "--json", "list", "ruleset"), _saved_iptables()
        for need in _needs(interface, node.config.port):
            yield from _check_need(need, _tables(listed, saved, need.packet))


def _needs(interface: Interface, port: int) -> list[Need]:
    name, mesh, own = interface.name, interface.mesh, IPv4Network(interface.address)
    relayed = "prerouting", "forward", "postrouting"
    return [
        Need(
            "firewall-input",
            f"hellos that arrive on UDP port {port}",
            Packet(("prerouting", "input"), name, "", mesh, EVERYONE, port, port, "broadcast"),
            f"-i {name} -p udp --dport {port}",
            f"iifname {name} udp dport {port}",
        ),
        Need(
            "firewall-output",
            f"hellos that leave for UDP port {port}",
            Packet(("output", "postrouting"), "", name, own, EVERYONE, port, port, "broadcast"),
            f"-o {name} -p udp --dport {port}",
            f"oifname {name} udp dport {port}",
        ),
        Need(
            "firewall-forward",
            "what this node should relay for others",
            Packet(relayed, name, name, mesh, mesh, MAVLINK_PORT, MAVLINK_PORT, "unicast"),
            f"-s {mesh} -d {mesh}",
            f"ip saddr {mesh} ip daddr {mesh}",
        ),
    ]


def _check_need(need: Need, tables: Tables) -> Findings:
    for program, table, chain, is_sure in droppers(tables, need.packet):
        if program == NFT:
            command = f"nft insert rule {table} {chain} {need.nft_match} accept"
        else:
            command = f"{program} -t {table} -I {chain} {need.iptables_match} -j ACCEPT"
        level, drops = (fault, "drops") if is_sure else (note, "may drop")
        yield level(
            need.finding,
            f"chain {chain} of {program}'s table {table} {drops} {need.what}",
            f"sudo {command}; add that to the rules that are loaded at boot",
        )


def _saved_iptables() -> dict[str, str]:
    def saved(*programs: str) -> dict[str, str]:
        return {each: text for each in programs if (text := output_of(f"{each}-save"))}

    return saved(IPTABLES_NFT, IPTABLES_LEGACY) or saved(IPTABLES)


def _tables(listed: str | None, saved: dict[str, str], packet: Packet) -> Tables:
    tables = read_nftables(listed, packet) if listed else {}
    for program, text in saved.items():
        for (_, name), chains in read_iptables(text, program, packet).items():
            tables[program, name] = chains
            if program == IPTABLES_NFT:
                # nft lists this table too, but cannot show what its extensions match.
                tables.pop((NFT, f"ip {name}"), None)
    return tables
