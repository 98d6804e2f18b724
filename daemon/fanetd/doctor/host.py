"""Checks of the key, the rights and the kernel settings that the daemon needs."""

import os
from pathlib import Path

from fanetd.doctor.finding import Findings, fault, note
from fanetd.doctor.node import Node
from fanetd.errors import UserError
from fanetd.host.sysctl import CONF, needed_settings
from fanetd.keys import read_keys

CAP_NET_ADMIN = 1 << 12


def is_net_admin() -> bool:
    capabilities = Path("/proc/self/status").read_text().partition("CapEff:")[2].split()[0]
    return bool(int(capabilities, 16) & CAP_NET_ADMIN)


def check_key(node: Node) -> Findings:
    path = Path(node.config.key_file)
    try:
        read_keys(path)
    except UserError as error:
        if isinstance(error.__context__, PermissionError) and not node.will_run_as_us:
            yield note("key-unchecked", error, "run the doctor with sudo")
        else:
            mend = f"copy the swarm's key file to {path}, owned by whoever starts fanetd, mode 600"
            yield fault("key", error, mend)


def check_capabilities(node: Node) -> Findings:
    if node.will_run_as_us and not (node.is_observing or is_net_admin()):
        yield fault(
            "capability",
            "this user may not change routes, which takes CAP_NET_ADMIN",
            "use sudo, or the systemd service that `fanetd install` sets up",
        )


def check_sysctls(node: Node) -> Findings:
    """The daemon sets them as it starts, so until then only a locked one is a fault."""
    is_locked = bool(os.statvfs(CONF).f_flag & os.ST_RDONLY)
    if not (node.daemon.status or (is_locked and node.will_run_as_us)):
        return
    for path, value in needed_settings(node.config.interface).items():
        if path.exists() and (current := path.read_text().strip()) != value:
            name = ".".join(part.replace(".", "/") for part in path.parts[3:])
            why = ", and /proc/sys is read-only" if is_locked else ""
            yield fault(
                "sysctl",
                f"{name} is {current} where the mesh needs {value}{why}",
                f"sudo sysctl {name}={value}, and remove any other value from /etc/sysctl.d",
            )
