"""Runs a command on a node of a lab that is already flying."""

import os
from contextlib import suppress
from pathlib import Path

from fanetd.errors import UserError
from fanetd_sitl.lab.launch import INSIDE_MODULE
from fanetd_sitl.lab.network import node_folder, on_node


def running_labs() -> list[int]:
    """The ids of this user's labs. A lab keeps no file on the host, so none can go stale."""
    labs = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (process / "cmdline").read_bytes().split(b"\0")
            is_lab = command[0] == b"unshare" and INSIDE_MODULE.encode() in command
            if is_lab and process.stat().st_uid == os.geteuid():
                labs.append(int(process.name))
    return sorted(labs)


def command_on_node(lab: int, node: int, command: list[str]) -> list[str]:
    """It joins the lab's PID namespace too, so it ends when the lab does."""
    if not Path(f"/proc/{lab}/root{node_folder(node)}").is_dir():
        raise UserError(f"lab {lab} has no node {node}")
    as_user = ["--user", "--preserve-credentials"] if os.geteuid() else []
    return [
        *("nsenter", f"--target={lab}", *as_user, "--mount", "--net"),
        *(f"--pid=/proc/{lab}/ns/pid_for_children", "env", f"--chdir={Path.cwd()}"),
        *on_node(node),
        *command,
    ]
