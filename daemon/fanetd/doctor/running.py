"""Checks of what the running daemon hears."""

import time
from typing import Any

from fanetd.core.status import ONE_WAY
from fanetd.doctor.finding import Findings, fault, note
from fanetd.doctor.node import Daemon, Node, ask_daemon
from fanetd.doctor.programs import output_of

WATCH_DROPS_S = 2.0
# Reason: (what the frames are, how to mend it). The other reasons also occur in a healthy mesh.
_SAME_KEY = "give every node the same key file and restart it; give another swarm another `port`"
DROPS = {
    "other_key": ("are sealed with another key", _SAME_KEY),
    "bad_seal": ("are sealed with another key, or were altered", _SAME_KEY),
    "other_version": ("are of another version", "install the same fanetd on every node"),
    "other_protocol": ("are of another routing protocol", "set the same `protocol` on every node"),
    "outside_mesh": ("come from outside the mesh's prefix", "give every node the same prefix"),
    "own_address": ("come from another node with our address", "give each node its own address"),
}


def check_daemon(node: Node) -> Findings:
    if not node.daemon.is_absent:
        yield from check_answer(node.daemon)
    elif node.is_service and _service_should_run():
        yield fault(
            "service-failed",
            "fanetd.service is enabled or was started, but no daemon is running",
            "sudo systemctl restart fanetd; if it stops again, sudo journalctl -u fanetd says why",
        )
    else:
        yield note(
            "not-running",
            f"no daemon is listening in {node.daemon.folder}, so links were not checked",
            "start it, and run the doctor again",
        )


def _service_should_run() -> bool:
    states = output_of("systemctl", "show", "--value", "-p", "ActiveState,UnitFileState", "fanetd")
    return bool({"enabled", "activating", "failed"} & set((states or "").split()))


def check_answer(daemon: Daemon) -> Findings:
    if daemon.trouble:
        mend = "mend the other faults; asking it takes sudo, or membership of the group fanetd"
        yield fault("no-status", daemon.trouble, mend)
    for warning in daemon.status["warnings"] if daemon.status else ():
        mend = "the daemon's log says more: sudo journalctl -u fanetd"
        yield fault("daemon-warning", warning, mend)


def check_links(node: Node) -> Findings:
    if not (status := node.daemon.status):
        return
    yield from _check_drops(node.daemon, status["dropped"])
    heard = [each for each in status["neighbours"] if each["state"] != "silent"]
    if not heard:
        yield fault(
            "no-neighbours",
            f"no other node is heard on {status['interface']}",
            "start another node nearby, with the same SSID, frequency, BSSID, `port` and key",
        )
    for neighbour in heard:
        yield from _check_neighbour(neighbour)


def _check_neighbour(neighbour: dict[str, Any]) -> Findings:
    address, state = neighbour["address"], neighbour["state"]
    if state == ONE_WAY:
        yield fault(
            "one-way-link",
            f"we hear {address}, but it does not hear us",
            f"check this node's antenna and transmit power, and run the doctor on {address}",
        )
    elif state != "up":
        mend = "if it is close by, check both antennas and both MTUs"
        yield note("poor-link", f"the link to {address}: {state}", mend)


def _check_drops(daemon: Daemon, before: dict[str, int]) -> Findings:
    """The counts run from the daemon's start, so only one that still grows is a fault."""
    reasons = [reason for reason in DROPS if before.get(reason)]
    if not reasons:
        return
    time.sleep(WATCH_DROPS_S)
    status = ask_daemon(daemon.folder).status
    for reason in reasons:
        (what, mend), name = DROPS[reason], reason.replace("_", "-")
        if status and status["dropped"].get(reason, 0) > before[reason]:
            yield fault(name, f"frames are being dropped because they {what}", mend)
        else:
            yield note(name, f"{before[reason]} frames were dropped earlier: they {what}", mend)
