"""Filters this node's own fixes and forecasts its motion."""

from itertools import islice
from math import dist, hypot

from fanetd.core.motion.filter import Filter
from fanetd.core.motion.predictor import Predictor
from fanetd.core.motion.state import MAX_SPEED, Fix, Forecast, Vector

FIX_LIFE_S = 3.0
# Under steady acceleration, the line that fits the next 2 s best meets the path at 1.5 s.
AIM_S = 1.5
AIM_STEPS = 2
PATH_STEP_S = 0.25
BASE_SPREAD_M = 1.5
SURPRISE_MEMORY_S = 2.0


class Tracker:
    """Does its work only when a forecast is asked for, however fast the fixes come."""

    def __init__(self) -> None:
        self.predictor = Predictor()
        self._filter: Filter | None = None
        self._pending: Fix | None = None
        self._forecast: Forecast | None = None
        self._stationary = False
        self._aim: tuple[float, Vector] | None = None
        self._surprise = 0.0

    def stand_at(self, position: Vector) -> None:
        """For a ground node: the position never expires."""
        self._forecast = Forecast(0.0, *position, 0.0, 0.0, 0.0, 0.0)
        self._stationary = True

    def observe(self, fix: Fix | None) -> None:
        """Take the newest fix, or None when the position can no longer be trusted."""
        if self._stationary:
            return
        self._pending = fix
        if fix is None:
            self._forecast = None

    def forecast(self, now: float) -> Forecast | None:
        """The straight line from the newest fix that best fits the next two seconds."""
        if self._pending:
            self._forecast = self._digest(self._pending)
            self._pending = None
        if self._forecast and not self._stationary and now - self._forecast.time > FIX_LIFE_S:
            self._forecast = None
        return self._forecast

    def path(
        self, now: float, seconds: float, step: float = PATH_STEP_S
    ) -> list[tuple[float, Vector]]:
        """Times and positions from the newest fix on, `step` seconds apart; none without a fix."""
        if (forecast := self.forecast(now)) is None:
            return []
        start, steps = forecast.position_at(forecast.time), round(seconds / step)
        if self._stationary:
            return [(now + index * step, start) for index in range(steps + 1)]
        ahead = [start, *islice(self.predictor.path(step), steps)]
        return [(forecast.time + index * step, each) for index, each in enumerate(ahead)]

    def _digest(self, fix: Fix) -> Forecast | None:
        if self._forecast and self._filter and self._filter.follows_on(fix):
            self._filter.update(fix)
            self.predictor.update(self._filter.estimate, follows_on=True)
        else:
            self._filter, self._aim = Filter(fix), None
            self.predictor.update(fix, follows_on=False)
        now = self._filter.estimate
        self._note_surprise(now)
        *_, aim = islice(self.predictor.path(AIM_S / AIM_STEPS), AIM_STEPS)
        (x, y, z), (aim_x, aim_y, aim_z) = now.position, aim
        velocity = (aim_x - x) / AIM_S, (aim_y - y) / AIM_S, (aim_z - z) / AIM_S
        if not max(hypot(*velocity), hypot(*now.velocity)) < MAX_SPEED:
            return None
        self._aim = self._aim or (now.time + AIM_S, aim)
        bend = dist(velocity, now.velocity) / 2
        return Forecast(now.time, x, y, z, *velocity, BASE_SPREAD_M + self._surprise + bend)

    def _note_surprise(self, now: Fix) -> None:
        """Hold an earlier prediction against what happened, so that the spread is earned."""
        if self._aim and (late := now.time - self._aim[0]) >= 0:
            (x, y, z), (vx, vy, vz) = now.position, now.velocity
            miss = dist((x - vx * late, y - vy * late, z - vz * late), self._aim[1]) / AIM_S
            self._surprise += AIM_S / (AIM_S + SURPRISE_MEMORY_S) * (miss - self._surprise)
            self._aim = None
