"""A program that the lab runs on a node, with its log."""

import asyncio
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal

from fanetd.errors import UserError
from fanetd_sitl.lab.network import on_node

STOP_TIMEOUT_S = 20.0


def open_log(path: Path, mode: Literal["ab", "wb"]) -> BinaryIO:
    """Unbuffered, so that it can be read in flight and survives a kill."""
    try:
        return path.open(mode, buffering=0)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None


class NodeProcess:
    def __init__(self, title: str, node: int, log: Path) -> None:
        self.title = f"{title} on node {node}"
        self._node = node
        self._log = log
        self._process: subprocess.Popen[bytes] | None = None
        self._earlier_cpu_s = 0.0

    def run(self, command: list[str], folder: Path | None = None) -> None:
        """Does nothing if it is still running."""
        if self._process and self._process.poll() is None:
            return
        with open_log(self._log, "ab") as log:
            self._process = subprocess.Popen(
                [*on_node(self._node), *command],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    async def stop(self, signal: int) -> None:
        """Ends it on purpose, which is no failure."""
        self._earlier_cpu_s = self.cpu_s()
        process, self._process = self._process, None
        if process:
            process.send_signal(signal)
            try:
                await asyncio.to_thread(process.wait, STOP_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                raise UserError(f"{self.title} did not end on signal {signal}") from None

    def last_words(self) -> str:
        return " / ".join(self._log.read_text(errors="replace").splitlines()[-3:])

    def failure(self) -> str | None:
        if self._process is None or self._process.poll() is None:
            return None
        return f"{self.title} exited with {self._process.returncode}: {self.last_words()}"

    def cpu_s(self) -> float:
        """From the process's own CPU clock, which is finer than the ticks in /proc."""
        if self._process:
            with suppress(OSError):
                return self._earlier_cpu_s + time.clock_gettime((~self._process.pid << 3) | 2)
        return self._earlier_cpu_s

    def memory_mb(self) -> float:
        if self._process:
            with suppress(OSError):
                pages = int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1])
                return pages * os.sysconf("SC_PAGE_SIZE") / 1e6
        return 0.0
