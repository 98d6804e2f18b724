"""The running ns-3 program, a step at a time. network.cc defines the same records."""

import struct
from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from typing import IO, cast

import numpy as np

from fanetd.errors import UserError
from fanetd_sitl.ns3.building import find_program
from fanetd_sitl.world.channel import Array

_STEP = struct.Struct("=dI?")  # until when, how many packets to send, and whether to answer
_ANSWER = struct.Struct("=dI")  # CPU so far, and how many events
_DEPARTURE = struct.Struct("=dIII")
_EVENT = struct.Struct("=IIIId")
_NO_POWER = 1e-30

Departure = tuple[float, int, int, int]
"""When, the packet's number, its source and its sink."""
Event = tuple[int, int, int, int, float]
"""The kind, the node, its peer, the packet's number, and a time or an airtime."""


class Kind(IntEnum):
    QUEUED, ARRIVED, ACKNOWLEDGED, FAILED, DATA_AIR, ACK_AIR, CONTROL_AIR = range(7)


class Program:
    def __init__(self, arguments: list[str]) -> None:
        self.cpu_s = 0.0
        command = [str(find_program()), *arguments]
        self._errors = TemporaryFile()  # noqa: SIM115
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=self._errors)
        self._to = cast(IO[bytes], self._process.stdin)
        self._from = cast(IO[bytes], self._process.stdout)

    def step(
        self,
        until: float,
        power: Array,
        nakagami_m: Array,
        departures: list[Departure],
        waits: bool,
    ) -> Iterable[Event]:
        """The arrays are by sender and receiver; a shape of 0 means no fading.

        Events are kept until a step that `waits` for them.
        """
        links = np.array([10 * np.log10(np.maximum(power, _NO_POWER)), nakagami_m], np.float32)
        packets = b"".join([_DEPARTURE.pack(*each) for each in departures])
        with suppress(BrokenPipeError):  # reading will say why
            self._to.write(_STEP.pack(until, len(departures), waits) + links.tobytes() + packets)
            if not waits:
                return ()
            self._to.flush()
        self.cpu_s, events = _ANSWER.unpack(self._read(_ANSWER.size))
        return _EVENT.iter_unpack(self._read(events * _EVENT.size))

    def close(self) -> None:
        """It ends when its input does, so it never outlives this process either."""
        with suppress(BrokenPipeError), self._errors, self._process:
            pass

    def _read(self, size: int) -> bytes:
        content = self._from.read(size)
        if len(content) < size:
            status = self._process.wait()
            self._errors.seek(0)
            said = " ".join(self._errors.read(400).decode(errors="replace").split())
            self.close()
            raise UserError(f"ns-3 has stopped with status {status}: {said or 'no message'}")
        return content
