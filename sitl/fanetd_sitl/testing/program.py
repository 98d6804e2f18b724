"""A program that a test runs on a node."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path


class Program(subprocess.Popen[str]):
    """`nsenter` stands between us and the program, and does not pass signals on."""

    def send_signal(self, sig: int) -> None:
        if self.poll() is not None:
            return
        with suppress(ProcessLookupError, FileNotFoundError):
            children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
            os.kill(int(children[0]) if children else self.pid, sig)
