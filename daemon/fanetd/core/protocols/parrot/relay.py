"""Which chirps a node passes on, so that a flood ends."""

from dataclasses import dataclass

from fanetd.core.protocols.parrot.chirps import Chirp, is_newer

MOST_COPIES = 2


@dataclass(slots=True)
class _Passed:
    chirp: Chirp
    copies: int
    at: float


class Relay:
    def __init__(self) -> None:
        self._passed: dict[int, _Passed] = {}
        self._waiting: dict[int, Chirp] = {}

    def offer(self, chirp: Chirp, now: float) -> bool:
        """True if it is to be sent: it is newer than the last, or its one better copy."""
        last, copies = self._passed.get(chirp.originator), 1
        if last and not is_newer(chirp.sequence, last.chirp.sequence):
            if chirp.sequence != last.chirp.sequence or chirp.value <= last.chirp.value:
                return False
            # A copy that has not left yet is simply replaced.
            copies = last.copies + (chirp.originator not in self._waiting)
            if copies > MOST_COPIES:
                return False
        self._passed[chirp.originator] = _Passed(chirp, copies, now)
        self._waiting[chirp.originator] = chirp
        return True

    def take(self) -> list[Chirp]:
        waiting, self._waiting = self._waiting, {}
        return list(waiting.values())

    def forget_before(self, time: float) -> None:
        """A node that has restarted numbers its chirps afresh."""
        self._passed = {origin: each for origin, each in self._passed.items() if each.at >= time}
