"""Learns an aircraft's handling from the legs that it flies."""

from math import dist, hypot, inf, sqrt

from fanetd.core.motion.handling import ARRIVED_WITHIN_M, Handling, corner_shape
from fanetd.core.motion.intent import Waypoint
from fanetd.core.motion.state import Fix, Vector, difference, dot

MOST_ORDERS = 32
STEADY_M_S2 = 0.2
STEADY_FOR_S = 1.5
LEAST_SPEED = 1.0
LEARNING_RATE = 0.5
GENTLE_CORNER = 1.2
# One wild leg must not spoil what many have taught.
LARGEST_LESSON = 1.6
JERK_SHARE = 0.9


def _learn(known: float, seen: float) -> float:
    bounded = max(known / LARGEST_LESSON, min(known * LARGEST_LESSON, seen))
    return max(0.2, known + LEARNING_RATE * (bounded - known))


class LegWatcher:
    """Watches the flight to one target, and corrects `handling` by it."""

    def __init__(self, target: Waypoint, handling: Handling, now: float) -> None:
        self.target = target
        self.handling = handling
        self.arrived_at = inf
        self.closing_at = now
        """When it last made headway, or was at the target."""
        self._unsteady_at = now
        self._top_speed = self._top_acceleration = 0.0
        self._braking_seen = False
        self._gaining = self._braking_jerk = 0.0
        self._last: Fix | None = None

    def watch(self, fix: Fix, acceleration: Vector, slow_acceleration: float) -> None:
        offset = difference(self.target.position, fix.position)
        distance, speed = hypot(*offset) + 1e-9, hypot(*fix.velocity)
        closing = dot(offset, fix.velocity) / distance
        last, self._last = self._last, fix
        gaining = dot(offset, acceleration) / distance
        if last and gaining < 0 < fix.time - last.time and closing > 0.7 * self._top_speed:
            jerk = (self._gaining - gaining) / (fix.time - last.time)
            self._braking_jerk = max(self._braking_jerk, jerk)
        self._gaining = gaining
        self._top_acceleration = max(self._top_acceleration, hypot(*acceleration))
        if distance < ARRIVED_WITHIN_M and self.arrived_at == inf:
            self.arrived_at = fix.time
        if closing > 0.5 * speed or speed < LEAST_SPEED:
            self.closing_at = fix.time
        may_brake = distance < speed * (2 + speed / (2 * self.handling.braking))
        if abs(slow_acceleration) > STEADY_M_S2 or closing < 0.9 * speed + 0.1 or may_brake:
            self._unsteady_at = fix.time
        if closing > 0.9 * speed > LEAST_SPEED:
            self._learn_speeds(fix, speed, slow_acceleration)
            self._top_speed = max(self._top_speed, speed)
            self._learn_braking(speed, distance, gaining)

    def _learn_speeds(self, fix: Fix, speed: float, gaining: float) -> None:
        speeds, ordered = self.handling.speeds, self.target.speed
        climb = dot(fix.velocity, fix.position) / hypot(*fix.position)
        level = sqrt(max(0.0, speed * speed - climb * climb))
        climb_is_limit = not -0.9 * speeds.descent < climb < 0.9 * speeds.climb
        speeds.climb, speeds.descent = max(speeds.climb, climb), max(speeds.descent, -climb)
        if len(speeds.reached) > MOST_ORDERS:
            speeds.reached.clear()
        if fix.time - self._unsteady_at > STEADY_FOR_S and not climb_is_limit:
            speeds.reached[ordered] = level
        elif gaining > -STEADY_M_S2 and level > 1.04 * speeds.cruise(ordered):
            headed_for = level + max(0.0, gaining) * self.handling.settle_s
            speeds.reached[ordered] = min(headed_for, ordered or inf)

    def _learn_braking(self, speed: float, distance: float, gaining: float) -> None:
        """Half way down from its top speed, the distance left shows how hard it brakes."""
        if self._braking_seen or not 2 < speed < 0.7 * self._top_speed:
            return
        self._braking_seen = True
        needed = speed * speed / (2 * distance)
        if 0.7 * needed < -gaining < 1.4 * needed:
            self.handling.braking = _learn(self.handling.braking, needed)
            self.handling.jerk = _learn(self.handling.jerk, JERK_SHARE * self._braking_jerk)

    def finish(self, following: Waypoint) -> None:
        """The target has changed, and the way to the new one begins with `following`."""
        handling = self.handling
        if self._last is None or self._top_speed < 4 * LEAST_SPEED:
            return
        seen = handling.sustained_share * self._top_acceleration
        handling.acceleration = _learn(handling.acceleration, seen)
        if self.target.hold is None and not following.on_curve:
            self._learn_corner(self._last, difference(following.position, self.target.position))

    def _learn_corner(self, last: Fix, onward: Vector) -> None:
        """A sharp corner shows whether the aircraft brakes for it or turns early at speed."""
        handling, stock = self.handling, Handling()
        speed, short_by = hypot(*last.velocity), dist(last.position, self.target.position)
        was_redirected = short_by > min(hypot(*onward), speed * speed / handling.acceleration + 20)
        shape = corner_shape(last.velocity, onward)
        if was_redirected or shape > GENTLE_CORNER:
            return
        if speed > 0.9 * self._top_speed and shape * stock.cornering < 0.6 * speed:
            handling.corners_at_speed += 1
            if handling.corners_at_speed > 1:
                handling.cornering, handling.jerk = inf, 2 * handling.acceleration
                handling.turn_at_m += (short_by - handling.turn_at_m) / min(
                    3, handling.corners_at_speed - 1
                )
        elif speed < 0.6 * self._top_speed and not handling.keeps_speed:
            if handling.cornering == inf:
                handling.turn_at_m, handling.jerk = stock.turn_at_m, stock.jerk
            handling.corners_at_speed = 0
            handling.cornering = stock.cornering * sqrt(handling.acceleration / stock.acceleration)
