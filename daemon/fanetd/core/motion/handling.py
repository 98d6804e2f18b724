"""How this aircraft flies to a waypoint. It starts as a stock ArduCopter and learns the rest."""

from dataclasses import dataclass, field
from math import hypot, inf, sqrt

from fanetd.core.motion.state import Vector, dot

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
    corners_at_speed: int = 0
    """Sharp corners in a row that it did not brake for."""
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
