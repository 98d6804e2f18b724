"""Writes the frames that nodes send, in the classic pcap format."""

import struct
import time
from pathlib import Path

from fanetd.errors import UserError

MAGIC, VERSION, LONGEST_FRAME, ETHERNET = 0xA1B2C3D4, (2, 4), 65535, 1


class Capture:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            # Unbuffered, so that it can be read in flight and survives a kill.
            self._file = path.open("wb", buffering=0)
        except OSError as error:
            raise self._refusal(error) from None
        self._write(struct.pack("<IHHiIII", MAGIC, *VERSION, 0, 0, LONGEST_FRAME, ETHERNET))

    def add(self, frame: bytes) -> None:
        stamp = divmod(time.time_ns() // 1000, 1_000_000)
        self._write(struct.pack("<IIII", *stamp, len(frame), len(frame)) + frame)

    def _write(self, data: bytes) -> None:
        try:
            self._file.write(data)
        except OSError as error:
            raise self._refusal(error) from None

    def _refusal(self, error: OSError) -> UserError:
        return UserError(f"cannot write {self._path}: {error.strerror}")
