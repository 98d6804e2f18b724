"""Where an aircraft means to go."""

from msgspec import Struct

from fanetd.core.motion.state import Vector


class Waypoint(Struct, frozen=True, gc=False):
    position: Vector
    speed: float | None = None
    """The speed ordered for the way there; None leaves it to the aircraft."""
    hold: float | None = None
    """Seconds to stay; None flies on without stopping."""
    on_curve: bool = False
    """A point that only traces a spline or a circle, and is never named as the target."""


class Intent(Struct, frozen=True, gc=False):
    waypoints: tuple[Waypoint, ...]
    guided: bool = False
    """Autopilots fly to a guided target with another controller than to a mission's waypoint."""

    @property
    def target(self) -> Waypoint:
        return next((each for each in self.waypoints if not each.on_curve), self.waypoints[-1])
