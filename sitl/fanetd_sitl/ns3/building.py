"""Compiles network.cc against the installed ns-3, once for each version of either."""

import hashlib
import logging
import os
import shutil
import subprocess
from ctypes.util import find_library
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fanetd.errors import UserError
from fanetd.files import make_folder

log = logging.getLogger(__name__)

SOURCE = Path(__file__).with_name("network.cc")
MODULES = "core network internet wifi mobility propagation olsr aodv traffic-control"
FLAGS = ["-O2", "-std=c++17", *(f"-lns3-{name}" for name in MODULES.split())]
HOW_TO_GET = "apt install g++ libns3-dev libgsl-dev"


@cache
def find_program() -> Path:
    """Its name changes with whatever it is built from."""
    compiler, library = shutil.which("g++"), find_library("ns3-core")
    if not (compiler and library):
        raise UserError(f"{'ns-3' if compiler else 'g++'} is not installed: {HOW_TO_GET}")
    digest = hashlib.sha256(SOURCE.read_bytes() + " ".join([library, *FLAGS]).encode())
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fanetd"
    program = folder / f"ns3-{digest.hexdigest()[:16]}"
    if not program.exists():
        _compile(compiler, program)
    return program


def why_unavailable() -> str | None:
    try:
        find_program()
    except UserError as error:
        return str(error)
    return None


def _compile(compiler: str, program: Path) -> None:
    log.warning("Compiling the ns-3 program into %s. This happens once.", program.parent)
    make_folder(program.parent)
    try:
        # Several processes may get here at once, and none must see half a file.
        with TemporaryDirectory(dir=program.parent) as scratch:
            built = Path(scratch) / program.name
            command = [compiler, str(SOURCE), "-o", str(built), *FLAGS]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                lines = done.stderr.splitlines() or ["no message"]
                first = next((line for line in lines if "error" in line), lines[0])
                raise UserError(f"cannot compile against ns-3 (3.37 works; {HOW_TO_GET}): {first}")
            built.replace(program)
    except OSError as error:
        raise UserError(
            f"cannot write in {program.parent}: {error.strerror}. Set XDG_CACHE_HOME to move it"
        ) from None
