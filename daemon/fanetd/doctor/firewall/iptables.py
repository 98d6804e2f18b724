"""Reads what `iptables-save` prints."""

import re
from ipaddress import IPv4Network

from fanetd.doctor.firewall.rules import Chain, Match, Packet, Rule, Tables, lies_in, negated

# An option, whether it is negated, and its values.
_OPTION = re.compile(r"(! )?(--?[\w-]+)((?: [^-!\s]\S*)*)")
_QUOTED = re.compile(r'"(?:\\.|[^"\\])*"')


def read_iptables(saved: str, program: str, packet: Packet) -> Tables:
    tables: Tables = {}
    chains: dict[str, Chain] = {}
    for line in saved.splitlines():
        if line.startswith("*"):
            chains = tables[program, line[1:]] = {}
        elif line.startswith(":"):
            name, policy, *_ = line[1:].split()
            chains[name] = Chain(None if policy == "-" else name.lower(), policy.lower())
        elif line.startswith("-A "):
            _, name, *rest = _QUOTED.sub("text", line).split()
            chains[name].rules.append(_rule(" ".join(rest), chains, packet))
    return tables


def _rule(text: str, chains: dict[str, Chain], packet: Packet) -> Rule:
    conditions: list[Match] = []
    for is_negated, option, values in _OPTION.findall(text):
        value = values.strip()
        if option in ("-j", "-g"):
            if value in chains:
                return Rule(conditions, "jump" if option == "-j" else "goto", value)
            return Rule(conditions, "drop" if value == "REJECT" else value.lower())
        match = _match(option, value, packet)
        conditions.append(negated(match) if is_negated else match)
    return Rule(conditions, "")


def _match(option: str, value: str, packet: Packet) -> Match:
    match option:
        case "-m" | "--comment":
            return True
        case "-i" | "-o":
            name = packet.arrives_on if option == "-i" else packet.leaves_on
            return name.startswith(value[:-1]) if value.endswith("+") else name == value
        case "-p":
            return value in ("udp", "17")
        case "-s" | "-d" if value.count(".") == 3:
            addresses = packet.source if option == "-s" else packet.destination
            return lies_in(addresses, IPv4Network(value, strict=False))
        case "--dport" | "--dports" | "--sport" | "--sports":
            port = packet.port if option.startswith("--d") else packet.source_port
            spans = [each.split(":") for each in value.split(",")]
            return any(int(span[0]) <= port <= int(span[-1]) for span in spans)
        case "--ctstate" | "--state":
            return "NEW" in value.split(",")
        case "--dst-type":
            return packet.address_type in value.lower().split(",")
    return None
