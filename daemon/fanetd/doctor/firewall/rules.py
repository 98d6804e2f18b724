"""Walks a packet through chains. Where a condition is not understood, it goes both ways."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from ipaddress import IPv4Network
from typing import NamedTuple

VERDICTS = ("accept", "drop", "return", "jump", "goto")

Match = bool | None
"""None means that it cannot be told."""


class Packet(NamedTuple):
    """A UDP packet that starts a flow. Each address is a prefix that it lies in."""

    hooks: tuple[str, ...]
    arrives_on: str
    leaves_on: str
    source: IPv4Network
    destination: IPv4Network
    source_port: int
    port: int
    address_type: str


class Rule(NamedTuple):
    conditions: list[Match]
    verdict: str
    """Any but those of VERDICTS lets the packet carry on."""
    target: str = ""


@dataclass
class Chain:
    hook: str | None
    policy: str = "accept"
    rules: list[Rule] = field(default_factory=list)


Tables = dict[tuple[str, str], dict[str, Chain]]
"""By the program that manages the table, and its name there."""


def lies_in(addresses: IPv4Network, prefix: IPv4Network) -> Match:
    return addresses.subnet_of(prefix) or (None if addresses.overlaps(prefix) else False)


def any_of(matches: list[Match]) -> Match:
    return True in matches or (None if None in matches else False)


def negated(match: Match) -> Match:
    return None if match is None else not match


def droppers(tables: Tables, packet: Packet) -> Iterator[tuple[str, str, str, bool]]:
    """Program, table and name of each chain that may drop the packet, and whether it must."""
    for (program, table), chains in tables.items():
        for name, chain in chains.items():
            if chain.hook in packet.hooks:
                fates = {
                    chain.policy if each == "return" else each for each in _fates(chains, name)
                }
                if "drop" in fates:
                    yield program, table, name, fates == {"drop"}


def _fates(chains: dict[str, Chain], name: str) -> set[str]:
    """The kernel refuses chains that loop, so this ends."""
    fates: set[str] = set()
    for conditions, verdict, target in chains[name].rules:
        if False in conditions or verdict not in VERDICTS:
            continue
        reached = _fates(chains, target) if target else {verdict}
        carries_on = verdict == "jump" and "return" in reached
        fates |= reached - {"return"} if carries_on else reached
        if not carries_on and None not in conditions:
            return fates
    return fates | {"return"}
