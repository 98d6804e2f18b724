"""Asks the machine's own tools, where it has them."""

import os
import subprocess
from contextlib import suppress


def output_of(*command: str) -> str | None:
    """None if the program is absent or fails."""
    path = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    environment = os.environ | {"LC_ALL": "C", "PATH": path}
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(
            command, stderr=subprocess.DEVNULL, env=environment, errors="replace", timeout=10
        )
    return None
