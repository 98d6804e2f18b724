"""Writes the frames that nodes send, in the classic pcap format."""

import struct
import time
from pathlib import Path

from fanetd.errors import UserError
from fanetd_sitl.lab.process import open_log

MAGIC, VERSION, LONGEST_FRAME, ETHERNET = 0xA1B2C3D4, (2, 4), 65535, 1


class Capture:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = open_log(path, "wb")
        self._write(struct.pack("<IHHiIII", MAGIC, *VERSION, 0, 0, LONGEST_FRAME, ETHERNET))

    def add(self, frame: bytes) -> None:
        stamp = divmod(time.time_ns() // 1000, 1_000_000)
        self._write(struct.pack("<IIII", *stamp, len(frame), len(frame)) + frame)

    def _write(self, data: bytes) -> None:
        try:
            self._file.write(data)
        except OSError as error:
            raise UserError(f"cannot write {self._path}: {error.strerror}") from None
