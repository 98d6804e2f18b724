"""Writes segments from a thread of its own, because an SD card can stall for seconds."""

import os
import queue
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from fanetd.recorder.segment import next_segment, segments_in

MOST_WAITING = 64
MOST_SEGMENTS = 256
CLOSE_WAIT_S = 2.0


class Disk:
    def __init__(self, folder: Path, most_bytes: int) -> None:
        self.problem: str | None = None
        """Why the present segment was given up. The next one clears it."""
        self._folder = folder
        self._most_bytes = most_bytes
        self._waiting: queue.SimpleQueue[tuple[bytes, bool] | None] = queue.SimpleQueue()
        self._file: BinaryIO | None = None
        self._room = 0
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def write(self, content: bytes, begins_segment: bool) -> None:
        if begins_segment:
            self.problem = None
        if self._waiting.qsize() >= MOST_WAITING:
            self.problem = f"the disk of {self._folder} is too slow"
        elif not self.problem:
            self._waiting.put((content, begins_segment))

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(CLOSE_WAIT_S)

    def _work(self) -> None:
        while job := self._waiting.get():
            try:
                self._append(*job)
            except OSError as error:
                self.problem = f"cannot write in {self._folder}: {error.strerror}"
                self._end_segment()
        self._end_segment()

    def _append(self, content: bytes, begins_segment: bool) -> None:
        if begins_segment:
            self._end_segment()
            self._folder.mkdir(mode=0o750, parents=True, exist_ok=True)
            self._file, self._room = next_segment(self._folder).open("xb"), 0
        if self._file:
            if self._room < len(content):
                self._make_room(len(content))
            self._room -= len(content)
            self._file.write(content)
            self._file.flush()
            os.fdatasync(self._file.fileno())  # the last seconds before a crash matter most

    def _make_room(self, needed: int) -> None:
        sizes = {path: path.stat().st_size for path in segments_in(self._folder)}
        self._room = self._most_bytes - sum(sizes.values())
        for left, path in zip(range(len(sizes), 1, -1), sizes, strict=False):
            if self._room >= needed and left <= MOST_SEGMENTS:
                return
            path.unlink()
            self._room += sizes[path]

    def _end_segment(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.close()
