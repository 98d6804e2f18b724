"""Cuts a byte stream into MAVLink messages.

pymavlink's own parser decodes every message, loses the frame after a cut one, and frees its
buffer only when a read ends between frames. This finds the frames and lets pymavlink decode
the few that matter.
"""

import re
from collections.abc import Container
from contextlib import suppress
from typing import Any

from fanetd.autopilot.dialect import mavlink

V1, V2 = 0xFE, 0xFD
LONGEST_HEADER = 10
START = re.compile(rb"\xfe|\xfd(?=.?$|.[\x00\x01])", re.DOTALL)

_DECODER = mavlink.MAVLink(None)


def measure(data: bytes, at: int) -> tuple[int, int] | None:
    """The length and message id of the frame at `at`; None if it has not all arrived."""
    if data[at] == V1 and len(data) - at >= 8:
        length, kind = data[at + 1] + 8, data[at + 5]
    elif len(data) - at >= LONGEST_HEADER:
        length = data[at + 1] + 12 + (data[at + 2] & 1) * mavlink.MAVLINK_SIGNATURE_BLOCK_LEN
        kind = int.from_bytes(data[at + 7 : at + 10], "little")
    else:
        return None
    return (length, kind) if at + length <= len(data) else None


def decode(frame: bytes) -> Any:
    """None if the checksum is wrong."""
    with suppress(mavlink.MAVError):
        return _DECODER.decode(bytearray(frame))
    return None


class Framer:
    def __init__(self, wanted: Container[int]) -> None:
        self._wanted = wanted
        self._rest = b""

    def feed(self, data: bytes) -> list[Any]:
        data, at, messages = self._rest + data, 0, []
        self._rest = b""
        while start := START.search(data, at):
            at = start.start()
            if (measured := measure(data, at)) is None:
                self._rest = data[at:]
                break
            end = at + measured[0]
            if measured[1] not in self._wanted:
                # Its checksum is not worth computing; it is whole if another frame follows.
                at = end if end == len(data) or data[end] in (V1, V2) else at + 1
            elif message := decode(data[at:end]):
                messages.append(message)
                at = end
            else:
                at += 1
        return messages
