"""Runs a command on a node of a lab that is already flying."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from fanetd.errors import UserError
from fanetd_sitl.lab.environment import INSIDE_MODULE, lab_environment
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


def folder_of_node(lab: int, node: int) -> Path:
    """The node's /run, seen from the host."""
    return Path(f"/proc/{lab}/root{node_folder(node)}")


def node_environment() -> dict[str, str]:
    """With `fanetd` on the PATH."""
    environment = lab_environment()
    environment["PATH"] += os.pathsep + str(Path(sys.executable).parent)
    return environment


def command_on_node(lab: int, node: int, command: list[str]) -> list[str]:
    """It joins the lab's PID namespace too, so it ends when the lab does."""
    if not folder_of_node(lab, node).is_dir():
        raise UserError(f"lab {lab} has no node {node}")
    as_user = ["--user", "--preserve-credentials"] if os.geteuid() else []
    return [
        *("nsenter", f"--target={lab}", *as_user, "--mount", "--net"),
        *(f"--pid=/proc/{lab}/ns/pid_for_children", "env", f"--chdir={Path.cwd()}"),
        *on_node(node),
        *command,
    ]
