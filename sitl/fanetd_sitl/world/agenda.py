"""The queue of future events. The simulator runs it flat out; the lab paces it by the clock."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any, TypeVar

T = TypeVar("T")


class Agenda:
    def __init__(self) -> None:
        self._events: list[tuple[float, int, Callable[[Any, float], None], Any]] = []
        self._order = count()

    def at(self, time: float, action: Callable[[T, float], None], subject: T) -> None:
        """Call `action(subject, time)` at `time`."""
        heappush(self._events, (time, next(self._order), action, subject))

    def next_time(self) -> float:
        return self._events[0][0] if self._events else inf

    def run_until(self, end: float) -> None:
        events = self._events
        while events and events[0][0] <= end:
            time, _, action, subject = heappop(events)
            action(subject, time)
