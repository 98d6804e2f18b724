"""The layering that lets one core be flown, simulated and replayed."""

import ast
from pathlib import Path

import pytest

import fanetd
import fanetd_sitl

DAEMON, HARNESS = Path(fanetd.__path__[0]), Path(fanetd_sitl.__path__[0])
OUTSIDE_WORLD = {
    "asyncio",
    "socket",
    "time",
    "datetime",
    "os",
    "subprocess",
    "threading",
    "secrets",
}
OUTSIDE_WORLD |= {"logging", "selectors", "pyroute2", "serial", "aiomqtt", "aiohttp"}


def imports(folder):
    found = set()
    for file in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                found |= {(file.name, alias.name) for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found |= {(file.name, f"{node.module}.{alias.name}") for alias in node.names}
    assert found
    return found


@pytest.mark.parametrize("folder", [DAEMON / "core", DAEMON / "autopilot", HARNESS / "world"])
def test_no_io_clock_or_global_randomness(folder):
    assert not {
        (file, name)
        for file, name in imports(folder)
        if name.split(".")[0] in OUTSIDE_WORLD
        or (name.split(".")[0] == "random" and name != "random.Random")
    }


def test_the_core_imports_nothing_of_ours_but_itself():
    ours = {name for _, name in imports(DAEMON / "core") if name.startswith("fanetd")}
    assert {name for name in ours if not name.startswith("fanetd.core.")} == set()


def test_the_daemon_never_imports_the_harness():
    assert not {entry for entry in imports(DAEMON) if entry[1].startswith("fanetd_sitl")}
