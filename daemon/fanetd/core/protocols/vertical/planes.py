"""Which plane a drone belongs to. Planes are numbered from the slowest."""

from collections import deque
from statistics import fmean

from fanetd.core.protocols.vertical.settings import PLANES, VerticalSettings

AVERAGED_OVER_S = 5.0
HYSTERESIS = 0.1


class PlaneChoice:
    def __init__(self, settings: VerticalSettings) -> None:
        self._settings = settings
        self._speeds: deque[tuple[float, float]] = deque()
        self.plane = PLANES.index(settings.plane or "femto")
        self.speed = 0.0

    def observe(self, speed: float, now: float) -> None:
        # A drone that has only just taken off has no plane to be loyal to.
        is_settled = bool(self._speeds) and self._speeds[0][0] <= now - AVERAGED_OVER_S
        margin = HYSTERESIS if is_settled else 0.0
        self._speeds.append((now, speed))
        while self._speeds[0][0] <= now - AVERAGED_OVER_S:
            self._speeds.popleft()
        self.speed = fmean(each for _, each in self._speeds)
        if not self._settings.plane:
            limits = self._settings.speed_limits
            lowest = sum(self.speed > limit * (1 + margin) for limit in limits)
            highest = sum(self.speed > limit * (1 - margin) for limit in limits)
            self.plane = min(max(self.plane, lowest), highest)
