"""Reads what `nft --json list ruleset` prints."""

import json
from fnmatch import fnmatchcase
from ipaddress import IPv4Network
from typing import Any

from fanetd.doctor.firewall.rules import (
    VERDICTS,
    Chain,
    Match,
    Packet,
    Rule,
    Tables,
    any_of,
    lies_in,
    negated,
)

NFT = "nft"
_UNCONDITIONAL = ("counter", "log", "mangle", "notrack")


def read_nftables(listed: str, packet: Packet) -> Tables:
    tables: Tables = {}
    for entry in json.loads(listed)["nftables"]:
        ((kind, item),) = entry.items()
        if kind in ("chain", "rule") and item["family"] in ("ip", "inet"):
            chains = tables.setdefault((NFT, f"{item['family']} {item['table']}"), {})
            if kind == "chain":
                chains[item["name"]] = Chain(item.get("hook"), item.get("policy", "accept"))
            else:
                chains[item["chain"]].rules += _rules(item["expr"], packet)
    return tables


def _rules(statements: list[dict[str, Any]], packet: Packet) -> list[Rule]:
    """A verdict map is a rule for each of its entries."""
    conditions: list[Match] = []
    for statement in statements:
        ((kind, item),) = statement.items() if isinstance(statement, dict) else (("", None),)
        if kind in (*VERDICTS, "reject"):
            return [_rule(conditions, statement)]
        if kind == "vmap" and isinstance(item["data"], dict):
            return [
                _rule([*conditions, _match({"left": item["key"], "right": key}, packet)], verdict)
                for key, verdict in item["data"]["set"]
            ]
        if kind not in _UNCONDITIONAL:
            conditions.append(_match(item, packet) if kind == "match" else None)
    return []


def _rule(conditions: list[Match], verdict: dict[str, Any]) -> Rule:
    ((kind, details),) = verdict.items()
    return Rule(conditions, "drop" if kind == "reject" else kind, (details or {}).get("target", ""))


def _match(test: dict[str, Any], packet: Packet) -> Match:
    operator, value = test.get("op", "=="), _field(test["left"], packet)
    if value is None or value is False:
        return value
    found = _equals(value, test["right"])
    return negated(found) if operator == "!=" else found if operator in ("==", "in") else None


def _field(name: Any, packet: Packet) -> Any:
    """False if the packet has no such field."""
    match name:
        case {"payload": {"protocol": "udp" | "th" | "ip", "field": field}}:
            return {
                "dport": packet.port,
                "sport": packet.source_port,
                "saddr": packet.source,
                "daddr": packet.destination,
                "protocol": "udp",
            }.get(field)
        case {"payload": {"protocol": "tcp" | "icmp" | "icmpv6" | "ip6" | "igmp" | "sctp"}}:
            return False
        case {"meta": {"key": "iif" | "iifname"}}:
            return packet.arrives_on
        case {"meta": {"key": "oif" | "oifname"}}:
            return packet.leaves_on
        case {"meta": {"key": key}}:
            return {"l4proto": "udp", "nfproto": "ipv4", "protocol": "ip"}.get(key)
        case {"ct": {"key": "state"}}:
            return "new"
    return None


def _equals(value: Any, wanted: Any) -> Match:
    match value, wanted:
        case _, {"set": list(members)} | list(members):
            return any_of([_equals(value, each) for each in members])
        case _, str() if wanted.startswith("@"):
            return None  # a named set
        case IPv4Network(), {"prefix": {"addr": address, "len": length}}:
            return lies_in(value, IPv4Network((address, length), strict=False))
        case IPv4Network(), str():
            return lies_in(value, IPv4Network(wanted))
        case int(), {"range": [int(low), int(high)]}:
            return bool(low <= value <= high)
        case int(), int():
            return bool(value == wanted)
        case str(), str():
            return fnmatchcase(value, wanted)
    return None
