"""Other mesh routers, run unmodified for comparison. A plain name means tuned for motion."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from fanetd.errors import UserError
from fanetd_sitl.addressing import INTERFACE, MESH, ip_address

SYSTEM_FOLDERS = ["/usr/local/sbin", "/usr/sbin", "/sbin"]
CONFIGURATION_FILE = "/run/router.conf"


def search_path() -> str:
    """An ordinary user's PATH often leaves out the folders where network programs live."""
    return os.pathsep.join([*os.get_exec_path(), *SYSTEM_FOLDERS])


@dataclass(frozen=True)
class Peer:
    program: str
    how_to_get: str
    arguments: list[str]
    configuration: str = ""
    """Written to CONFIGURATION_FILE, with the node's own address for each @ADDRESS@."""

    def find_program(self) -> str:
        if found := shutil.which(self.program, path=search_path()):
            return found
        raise UserError(f"{self.program} is not installed: {self.how_to_get}")

    def identity(self) -> bytes:
        """Changes with the program or its settings."""
        settings = " ".join([*self.arguments, self.configuration]).split()
        return " ".join(settings).encode() + Path(self.find_program()).read_bytes()

    def command(self, node: int, folder: Path) -> list[str]:
        """`folder` is the one that the node sees as /run."""
        text = self.configuration.replace("@ADDRESS@", ip_address(node))
        (folder / Path(CONFIGURATION_FILE).name).write_text(text)
        return [self.find_program(), *self.arguments]


def _babeld(*options: str, interface: str) -> Peer:
    arguments = ["-I", "", "-S", "/run/babeld.state", "-c", CONFIGURATION_FILE, *options]
    return Peer("babeld", "apt install babeld", arguments, f"interface {INTERFACE} {interface}\n")


def _bird(interface: str) -> Peer:
    configuration = f"""
        router id @ADDRESS@;
        log stderr {{ error, fatal }};
        protocol device {{ }}
        protocol static {{ ipv4; route @ADDRESS@/32 unreachable; }}
        protocol kernel {{ ipv4 {{ export where source = RTS_BABEL; }}; }}
        protocol babel {{
            ipv4 {{ import all; export all; }};
            interface "{INTERFACE}" {{ {interface} }};
        }}
    """
    arguments = ["-f", "-c", CONFIGURATION_FILE, "-s", "/run/bird.sock"]
    return Peer("bird", "apt install bird2", arguments, configuration)


def _batmand(*options: str) -> Peer:
    # A debug level keeps it in the foreground; 3 logs only route changes.
    return Peer("batmand", "apt install batmand", ["-d", "3", *options, INTERFACE])


def _olsrd(general: str, interface: str) -> Peer:
    configuration = f"""
        DebugLevel 0
        LockFile "/run/olsrd.lock"
        {general}
        Interface "{INTERFACE}" {{
            Mode "mesh"
            Ip4Broadcast {MESH.broadcast_address}
            {interface}
        }}
    """
    arguments = ["-f", CONFIGURATION_FILE, "-nofork"]
    return Peer("olsrd", "build it from olsr.org and put it on PATH", arguments, configuration)


_FAST_BABEL = "type wireless hello-interval 0.5"
_FAST_OLSR = "HelloInterval 0.5 HelloValidityTime 1.5 TcInterval 1.0 TcValidityTime 5.0"

PEERS = {
    "babeld": _babeld("-M", "0", interface=_FAST_BABEL),
    "babeld-hops": _babeld("-M", "0", interface=f"{_FAST_BABEL} link-quality false"),
    "babeld-stock": _babeld(interface="type wireless"),
    "bird": _bird("type wireless; hello interval 500 ms;"),
    "bird-stock": _bird("type wireless;"),
    "batmand": _batmand("-o", "500"),
    "batmand-stock": _batmand(),
    "olsrd": _olsrd('LinkQualityAlgorithm "etx_float" LinkQualityAging 0.25', _FAST_OLSR),
    "olsrd-stock": _olsrd("", ""),
}
