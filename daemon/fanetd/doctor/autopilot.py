"""Checks that the node can learn where it is. Opening the port could disturb the daemon."""

import os
from contextlib import suppress
from pathlib import Path

from fanetd.doctor.finding import Findings, fault, note
from fanetd.doctor.node import Node
from fanetd.host.endpoint import parse_endpoint

CONSOLES = Path("/proc/consoles")


def check_autopilot(node: Node) -> Findings:
    config, status = node.config, node.daemon.status
    if config.mavlink and (endpoint := parse_endpoint(config.mavlink)).kind == "serial":
        yield from _check_serial_port(Path(endpoint.place), node)
    autopilot = status and status["autopilot"]
    if autopilot and not autopilot["connected"]:
        yield fault(
            "autopilot-silent",
            f"nothing is heard from the autopilot at {config.mavlink or 'its endpoint'}",
            "check the cable and the baud rate, that the autopilot's port speaks MAVLink, and "
            "that no other program has this end of it",
        )
    for warning in autopilot["warnings"] if autopilot else ():
        mend = "wait for a GPS fix, and check the autopilot's system id and `system_id`"
        yield fault("autopilot-warning", warning, mend)
    if not (autopilot or status["position"] if status else config.mavlink or config.position):
        yield note(
            "no-position",
            "this node has no position, so it cannot see the end of a link coming",
            "set `mavlink` on an aircraft, or `position` on the ground",
        )


def _check_serial_port(port: Path, node: Node) -> Findings:
    if not os.path.exists(port):  # noqa: PTH110 (Path.exists raises where it may not look)
        mend = "plug the autopilot in, or correct `mavlink`; /dev/serial/by-id has steady names"
        yield fault("serial-absent", f"there is no {port}", mend)
    elif port.resolve().name in _consoles():
        mend = "take its console= out of the kernel's command line (raspi-config does), and reboot"
        yield fault("serial-console", f"{port} is also the system's console", mend)
    elif node.will_run_as_us and not os.access(port, os.R_OK | os.W_OK):
        mend = "join the group dialout, and log in again"
        yield fault("serial-forbidden", f"this user may not open {port}", mend)


def _consoles() -> list[str]:
    with suppress(OSError):
        return [line.split()[0] for line in CONSOLES.read_text().splitlines()]
    return []
