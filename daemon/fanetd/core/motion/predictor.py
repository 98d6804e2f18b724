"""Predicts a path: along the aircraft's intent while that is believable, else by coasting."""

from collections.abc import Iterator
from math import hypot, inf

from fanetd.core.motion.coasting import TURNING_RAD_S, coast, turn_rate
from fanetd.core.motion.guidance import SETTLING_S, Leg, fly_legs, plan_legs, points_passed
from fanetd.core.motion.handling import (
    ARRIVED_WITHIN_M,
    Handling,
    fixed_wing_handling,
    guided_handling,
)
from fanetd.core.motion.intent import Intent
from fanetd.core.motion.learning import LegWatcher
from fanetd.core.motion.state import Fix, Vector, difference, dot

ACCELERATION_MEMORY_S = 0.1
SPEED_TREND_MEMORY_S = 0.7
NO_HEADWAY_S = 8.0


class Predictor:
    def __init__(self) -> None:
        self.intent: Intent | None = None
        self._on_mission, self._guided = Handling(), guided_handling()
        self._planned: Intent | None = None
        self._legs: list[Leg] = []
        self._first_leg = 0
        self._watcher: LegWatcher | None = None
        self._fix: Fix | None = None
        self._acceleration: Vector = 0.0, 0.0, 0.0
        self._speed_trend = 0.0
        self._turn_began_at = 0.0
        self._turn_sign = 0

    def set_fixed_wing(self, fixed_wing: bool) -> None:
        if fixed_wing != self._on_mission.keeps_speed:
            self._on_mission = fixed_wing_handling() if fixed_wing else Handling()
            self._guided = fixed_wing_handling() if fixed_wing else guided_handling()
            self._planned = self._watcher = None

    def update(self, fix: Fix, follows_on: bool) -> None:
        if follows_on and self._fix:
            self._differentiate(self._fix, fix)
        else:
            self._acceleration, self._speed_trend = (0.0, 0.0, 0.0), 0.0
        self._fix = fix
        if self.intent is not self._planned:
            self._plan(fix)
        if self._watcher:
            self._watcher.watch(fix, self._acceleration, self._speed_trend)
            self._notice_departure(fix, self._watcher)
            speed = hypot(*fix.velocity)
            self._first_leg = points_passed(fix.position, speed, self._legs, self._first_leg)

    def path(self, step: float) -> Iterator[Vector]:
        """Positions every `step` seconds after the last update, without end."""
        fix, watcher = self._fix, self._watcher
        assert fix
        # A wing circling its target, or a pilot overriding the mission, makes no headway.
        if watcher is None or (
            fix.time - watcher.closing_at > NO_HEADWAY_S
            and not self._legs[self._first_leg].end.on_curve
        ):
            return coast(fix, self._acceleration, fix.time - self._turn_began_at, step)
        legs = self._legs[self._first_leg :]
        return fly_legs(fix, self._acceleration, legs, self._held(), watcher.handling, step)

    def _notice_departure(self, fix: Fix, watcher: LegWatcher) -> None:
        """The autopilot reports leaving a waypoint late, and leaving a circle's edge never."""
        leg = self._legs[self._first_leg]
        if watcher.arrived_at == inf or leg.end != watcher.target or leg is self._legs[-1]:
            return
        offset = difference(fix.position, leg.end.position)
        is_leaving = dot(offset, fix.velocity) > 0 and (
            leg.exit_speed or hypot(*offset) > ARRIVED_WITHIN_M
        )
        self._first_leg += bool(is_leaving)

    def _held(self) -> float:
        """How much of its stay at the target is over. One that overstays may stay as long again."""
        assert self._fix and self._watcher
        if self._legs[self._first_leg].end != self._watcher.target:
            return 0.0
        held = max(0.0, self._fix.time - self._watcher.arrived_at)
        overdue = held - SETTLING_S - (self._watcher.target.hold or 0.0)
        return held - 2 * max(0.0, overdue - 1)

    def _differentiate(self, last: Fix, fix: Fix) -> None:
        step = fix.time - last.time
        (vx, vy, vz), (was_x, was_y, was_z) = fix.velocity, last.velocity
        (ax, ay, az), weight = self._acceleration, step / (step + ACCELERATION_MEMORY_S)
        self._acceleration = (
            ax + weight * ((vx - was_x) / step - ax),
            ay + weight * ((vy - was_y) / step - ay),
            az + weight * ((vz - was_z) / step - az),
        )
        gaining = (hypot(vx, vy, vz) - hypot(was_x, was_y, was_z)) / step
        self._speed_trend += step / (step + SPEED_TREND_MEMORY_S) * (gaining - self._speed_trend)
        rate = turn_rate(fix, self._acceleration)
        sign = (rate > TURNING_RAD_S) - (rate < -TURNING_RAD_S)
        if not sign or sign != self._turn_sign:
            self._turn_began_at, self._turn_sign = fix.time, sign

    def _plan(self, fix: Fix) -> None:
        intent = self._planned = self.intent
        if intent is None:
            self._watcher = None
            return
        handling = self._guided if intent.guided else self._on_mission
        watcher, target = self._watcher, intent.target
        if watcher is None or watcher.target != target or watcher.handling is not handling:
            # On a curve it is not flying at its target, so its limits do not show.
            if watcher and not self._legs[0].end.on_curve:
                watcher.finish(intent.waypoints[0])
            self._watcher = LegWatcher(target, handling, fix.time)
        self._legs, self._first_leg = plan_legs(fix.position, intent.waypoints, handling), 0
