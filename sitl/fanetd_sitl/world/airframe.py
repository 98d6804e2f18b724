"""The simulated aircraft, and how it flies a mission file."""

from collections.abc import Iterator
from itertools import chain, pairwise
from math import hypot, inf, nan, sqrt

from fanetd.autopilot.mission import Progress, walk
from fanetd.core.motion.guidance import Leg, plan_legs
from fanetd.core.motion.handling import Handling, Speeds
from fanetd.core.motion.state import Vector, difference, dot
from fanetd_sitl.flights.content import MissionFile
from fanetd_sitl.world.frame import LocalFrame

TICK_S = 0.1
NO_TARGET = (nan, nan, nan)
STOPS_WITHIN_M = 0.05
# Braking a little under the limit leaves some of it for steering.
BRAKING_SHARE = 0.8

# Position, velocity and the waypoint being flown to, once a tick.
State = tuple[float, float, float, float, float, float, float, float, float]


class Airframe:
    """A point mass whose acceleration is limited."""

    def __init__(self, position: Vector, acceleration: float) -> None:
        self.x, self.y, self.z = position
        self.vx = self.vy = self.vz = 0.0
        self._largest_change = acceleration * TICK_S

    @property
    def position(self) -> Vector:
        return self.x, self.y, self.z

    @property
    def velocity(self) -> Vector:
        return self.vx, self.vy, self.vz

    def steer(self, vx: float, vy: float, vz: float, target: Vector = NO_TARGET) -> State:
        """Fly one tick, as near to the wanted velocity as the limit allows."""
        dx, dy, dz = vx - self.vx, vy - self.vy, vz - self.vz
        part = min(1.0, self._largest_change / (hypot(dx, dy, dz) + 1e-12))
        self.x += (self.vx + dx * part / 2) * TICK_S
        self.y += (self.vy + dy * part / 2) * TICK_S
        self.z += (self.vz + dz * part / 2) * TICK_S
        self.vx += dx * part
        self.vy += dy * part
        self.vz += dz * part
        return self.x, self.y, self.z, self.vx, self.vy, self.vz, *target


def fly_mission(mission: MissionFile, frame: LocalFrame, acceleration: float) -> Iterator[State]:
    """From standing at home to the end of the mission, if it has one."""
    speeds = Speeds(reached={None: mission.speed} if mission.speed else {})
    braking = BRAKING_SHARE * acceleration
    handling = Handling(acceleration, braking=braking, cornering=sqrt(2 * braking), speeds=speeds)
    airframe = Airframe(frame.from_geodetic(*mission.origin), acceleration)
    yield airframe.steer(0.0, 0.0, 0.0)
    steps = walk(mission.items, Progress(1, mission.origin, mission.origin))
    for step, following in pairwise(chain(steps, [None])):
        assert step
        ahead = step.waypoints + (following.waypoints if following else [])
        legs = plan_legs(frame.to_ecef(airframe.position), ahead, handling)
        for leg in legs[: len(step.waypoints)]:
            named = step.waypoints[-1] if leg.end.on_curve else leg.end
            end, target = frame.from_ecef(leg.end.position), frame.from_ecef(named.position)
            yield from _fly_leg(airframe, leg, end, target, handling)
            hold = leg.end.hold if leg.end.hold and leg.end.hold < inf else 0.0
            for _ in range(round(hold / TICK_S)):
                yield airframe.steer(0.0, 0.0, 0.0, target)
    while hypot(*airframe.velocity) > 1e-6:
        yield airframe.steer(0.0, 0.0, 0.0)


def _fly_leg(
    airframe: Airframe, leg: Leg, end: Vector, target: Vector, handling: Handling
) -> Iterator[State]:
    cruise = handling.speeds.along(leg.end.speed, leg.rise)
    while True:
        dx, dy, dz = difference(end, airframe.position)
        remaining = hypot(dx, dy, dz) + 1e-9
        speed = min(cruise, sqrt(leg.exit_speed**2 + 2 * handling.braking * remaining))
        scale = min(speed, leg.exit_speed + 2 * remaining) / remaining
        yield airframe.steer(dx * scale, dy * scale, dz * scale, target)
        if _has_reached(airframe, leg, end, handling):
            return


def _has_reached(airframe: Airframe, leg: Leg, end: Vector, handling: Handling) -> bool:
    offset, speed = difference(end, airframe.position), hypot(*airframe.velocity)
    remaining = hypot(*offset)
    if not leg.exit_speed:
        return remaining < STOPS_WITHIN_M and speed < 1
    has_passed = remaining < speed and dot(offset, airframe.velocity) < 0
    return has_passed or remaining < (1 + speed / 2 if leg.end.on_curve else handling.turn_at_m)
