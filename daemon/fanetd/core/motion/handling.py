"""How this aircraft flies to a waypoint. It starts as a stock ArduCopter and learns the rest."""

from dataclasses import dataclass, field
from math import dist, hypot, inf, sqrt

from fanetd.core.motion.intent import Waypoint
from fanetd.core.motion.state import Fix, Vector, difference, dot

MOST_ORDERS = 32
STEADY_M_S2 = 0.2
STEADY_FOR_S = 1.5
LEAST_SPEED = 1.0
LEARNING_RATE = 0.5
GENTLE_CORNER = 1.2
ARRIVED_WITHIN_M = 3.0


@dataclass(slots=True)
class Speeds:
    climb: float = 2.5
    descent: float = 1.5
    reached: dict[float | None, float] = field(default_factory=dict)
    """The level speed flown under each ordered speed, which may be more than it can do."""

    def cruise(self, ordered: float | None) -> float:
        return self.reached.get(ordered) or ordered or 10.0

    def along(self, ordered: float | None, rise: float) -> float:
        """The speed on a leg that gains `rise` metres of height per metre flown."""
        level = self.cruise(ordered) / sqrt(max(1e-6, 1 - rise * rise))
        return min(level, (self.climb if rise > 0 else self.descent) / (abs(rise) + 1e-6))


@dataclass(slots=True)
class Handling:
    acceleration: float = 2.3
    sustained_share: float = 0.8
    """The part of its peak acceleration that it keeps up."""
    braking: float = 2.5
    jerk: float = 1.0
    settle_s: float = 1.2
    """The time constant with which it closes on the velocity that it wants."""
    cornering: float = 3.5
    """Scales the speed at a corner. Infinite for an aircraft that turns instead of braking."""
    turn_at_m: float = 2.0
    """How far from a waypoint it turns for the next."""
    keeps_speed: bool = False
    speeds: Speeds = field(default_factory=Speeds)


def guided_handling() -> Handling:
    return Handling(acceleration=2.5, sustained_share=0.95, braking=1.25, jerk=5.0, settle_s=0.6)


def fixed_wing_handling() -> Handling:
    return Handling(
        acceleration=7.0, jerk=7.0, settle_s=2.0, cornering=inf, turn_at_m=60.0, keeps_speed=True
    )


def corner_shape(arriving: Vector, leaving: Vector) -> float:
    """The speed at a corner that is cut by a fixed distance, up to a factor. 0 for a U-turn."""
    cosine = dot(arriving, leaving) / (hypot(*arriving) * hypot(*leaving) + 1e-9)
    return sqrt(max(0.0, 1 + cosine) / 2 / sqrt(max(1e-9, 1 - cosine) / 2))


class LegWatcher:
    """Watches the flight to one target, and corrects `speeds` and `handling` by it."""

    def __init__(self, target: Waypoint, handling: Handling, now: float) -> None:
        self.target = target
        self.handling = handling
        self.arrived_at = inf
        self.closing_at = now
        """When it last made headway, or was at the target."""
        self._unsteady_at = now
        self._top_speed = self._top_acceleration = 0.0
        self._braking_seen = False
        self._last: Fix | None = None

    def watch(self, fix: Fix, acceleration: Vector, slow_acceleration: float) -> None:
        offset = difference(self.target.position, fix.position)
        distance, speed = hypot(*offset) + 1e-9, hypot(*fix.velocity)
        closing = dot(offset, fix.velocity) / distance
        self._last = fix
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
            self._learn_braking(speed, distance, dot(offset, acceleration) / distance)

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
            speeds.reached[ordered] = level + max(0.0, gaining) * self.handling.settle_s

    def _learn_braking(self, speed: float, distance: float, gaining: float) -> None:
        """Half way down from its top speed, the distance left shows how hard it brakes."""
        if self._braking_seen or not 2 < speed < 0.7 * self._top_speed:
            return
        self._braking_seen = True
        needed = speed * speed / (2 * distance)
        if 0.7 * needed < -gaining < 1.4 * needed:
            self.handling.braking += LEARNING_RATE * (needed - self.handling.braking)

    def finish(self, following: Waypoint) -> None:
        """The target has changed, and the way to the new one begins with `following`."""
        handling = self.handling
        if self._last is None or self._top_speed < 4 * LEAST_SPEED:
            return
        # A leg that needed little acceleration says little about the limit.
        seen = max(0.5, handling.sustained_share * self._top_acceleration)
        rate = LEARNING_RATE if seen > 0.7 * handling.acceleration else 0.1
        handling.acceleration += rate * (seen - handling.acceleration)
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
            handling.cornering, handling.jerk = inf, max(handling.jerk, 2 * handling.acceleration)
            handling.turn_at_m += LEARNING_RATE * (short_by - handling.turn_at_m)
        elif speed < 0.6 * self._top_speed and not handling.keeps_speed:
            handling.cornering = stock.cornering * sqrt(handling.acceleration / stock.acceleration)
            handling.turn_at_m, handling.jerk = stock.turn_at_m, stock.jerk
