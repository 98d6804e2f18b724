"""Runs every check, in the order in which their faults are best mended."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fanetd.doctor import autopilot, host, interface, radio, rivals, running, services
from fanetd.doctor.finding import Finding, Findings, fault
from fanetd.doctor.firewall.check import check_firewall
from fanetd.doctor.node import SERVICE_CONFIG, Node, ask_daemon, find_node
from fanetd.errors import UserError

CHECKS: dict[str, Callable[[Node], Findings]] = {
    "key": host.check_key,
    "capabilities": host.check_capabilities,
    "interface": interface.check_interface,
    "NetworkManager": radio.check_network_manager,
    "radio": radio.check_radio,
    "sysctls": host.check_sysctls,
    "firewall": check_firewall,
    "other routers": rivals.check_other_routers,
    "autopilot": autopilot.check_autopilot,
    "daemon": running.check_daemon,
    "links": running.check_links,
    "model": services.check_model,
    "broker": services.check_broker,
}
# What could not be checked must not be shown as sound.
ONLY_IF: dict[str, Callable[[Node], object]] = {
    "key": lambda node: node.config.key_file,
    "sysctls": lambda node: not node.is_observing,
    "firewall": lambda node: interface.usable_interface(node.config),
    "other routers": lambda node: not node.is_observing,  # one is then meant to be in charge
    "links": lambda node: node.daemon.status,
    "model": services.runs_a_model,
    "broker": services.has_a_broker,
}


def examine(path: Path | None, flags: dict[str, Any]) -> dict[str, list[Finding]]:
    """The findings of each check that could be made."""
    if not path and not any(flags.values()) and SERVICE_CONFIG.exists():
        path = SERVICE_CONFIG
    try:
        node = find_node(path, flags)
    except UserError as error:
        found = {"configuration": [fault("configuration", error, _how_to_configure(path))]}
        if not (daemon := ask_daemon(flags["state_dir"])).is_absent:
            found["daemon"] = list(running.check_answer(daemon))
        return found
    checks = {name: each for name, each in CHECKS.items() if ONLY_IF.get(name, bool)(node)}
    return {"configuration": []} | {name: list(check(node)) for name, check in checks.items()}


def _how_to_configure(path: Path | None) -> str:
    if not path:
        return "give the doctor the flags or --config of `fanetd run`"
    is_forbidden = os.access(path, os.F_OK) and not os.access(path, os.R_OK)
    return "run the doctor with sudo" if is_forbidden else f"correct {path}"
