"""Reads a telemetry log: MAVLink frames, each after 8 bytes of microseconds since 1970."""

from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from fanetd.autopilot.frames import START, V1, V2, decode, measure
from fanetd.errors import UserError
from fanetd.files import read_bytes

MAX_LOG_BYTES = 200_000_000
STAMP_BYTES = 8
LONGEST_FRAME = 280
MOST_DAMAGED_SPOTS = 10_000

_OTHER_FORMATS = {
    b"\xa3\x95": "an onboard DataFlash log: give the ground station's .tlog",
    b"ULog": "an onboard ULog: give the ground station's .tlog",
    b"\x1f\x8b": "compressed: unpack it first",
    b"PK\x03\x04": "a zip archive: unpack it first",
}


class Tlog:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._damaged_spots = self._skipped_bytes = self._cut_bytes = 0

    def messages(self, wanted: Container[int]) -> Iterator[tuple[float, Any]]:
        """The wanted messages, each with its time in seconds."""
        content, at = self._content, STAMP_BYTES
        while at < len(content) and self._damaged_spots < MOST_DAMAGED_SPOTS:
            measured = measure(content, at) if content[at] in (V1, V2) else None
            if measured and measured[1] in wanted:
                if message := decode(content[at : at + measured[0]]):
                    yield int.from_bytes(content[at - STAMP_BYTES : at]) / 1e6, message
                else:
                    measured = None
            elif measured and not self._is_boundary(at + measured[0] + STAMP_BYTES):
                measured = None
            if measured:
                at += measured[0] + STAMP_BYTES
            elif following := START.search(content, at + 1):
                self._damaged_spots += 1
                self._skipped_bytes += following.start() - at
                at = following.start()
            else:
                break
        self._cut_bytes = len(content) - at + STAMP_BYTES

    def _is_boundary(self, at: int) -> bool:
        return at >= len(self._content) or self._content[at] in (V1, V2)

    def warnings(self) -> list[str]:
        """What could not be read, once `messages` has ended."""
        found = []
        if self._skipped_bytes:
            found.append(f"{self._skipped_bytes:,} damaged bytes of the log were skipped")
        if self._cut_bytes > 0:
            found.append(f"the log is cut off: its last {self._cut_bytes:,} bytes cannot be read")
        return found


def open_log(path: Path) -> Tlog:
    content = read_bytes(path, MAX_LOG_BYTES)
    for magic, what in _OTHER_FORMATS.items():
        if content.startswith(magic):
            raise UserError(f"{path} is {what}")
    starts = START.finditer(content, 0, LONGEST_FRAME)
    if any(_frames_adjoin(content, start.start()) for start in starts):
        raise UserError(f"{path} is raw MAVLink with no times, as in an .rlog: give the .tlog")
    return Tlog(content)


def _frames_adjoin(content: bytes, at: int) -> bool:
    """Whether several follow each other from `at`, with no room for a time between them."""
    for _ in range(5):
        if not (START.match(content, at) and (measured := measure(content, at))):
            return False
        at += measured[0]
    return True
