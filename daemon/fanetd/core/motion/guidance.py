"""Flies a model of the autopilot along its waypoints: a point mass, limited in jerk."""

from collections.abc import Iterator, Sequence
from math import dist, hypot, inf, sqrt

from msgspec import Struct

from fanetd.core.motion.handling import ARRIVED_WITHIN_M, Handling, corner_shape
from fanetd.core.motion.intent import Waypoint
from fanetd.core.motion.state import Fix, Vector, difference, dot

CURVE_LEAD_M = 1.5
SETTLING_S = 2.7
"""From arriving at a stop to the start of the stay there."""
CORNER_PUSH = 0.6
CURVE_LEAD_S = 1.0
CURVE_ACCELERATION_SHARE = 0.5


class Leg(Struct, gc=False):
    end: Waypoint
    rise: float
    """Metres of height gained per metre flown."""
    exit_speed: float


def plan_legs(start: Vector, waypoints: Sequence[Waypoint], handling: Handling) -> list[Leg]:
    """Work out from the last waypoint backwards how fast each may be passed."""
    corners = [start, *(each.position for each in waypoints)]
    legs: list[Leg] = []
    leaving, entry_speed = (0.0, 0.0, 0.0), 0.0
    for index in reversed(range(len(waypoints))):
        end, arriving = waypoints[index], difference(corners[index + 1], corners[index])
        length = hypot(*arriving) + 1e-9
        if end.hold is not None or not legs:
            exit_speed = 0.0
        elif handling.cornering == inf:
            exit_speed = inf
        elif end.on_curve or legs[-1].end.on_curve or (index and waypoints[index - 1].on_curve):
            exit_speed = min(entry_speed, _curve_speed(arriving, leaving, handling))
        else:
            exit_speed = min(entry_speed, handling.cornering * corner_shape(arriving, leaving))
        rise = dot(arriving, end.position) / (length * hypot(*end.position))
        legs.append(Leg(end, rise, exit_speed))
        leaving, entry_speed = arriving, sqrt(exit_speed**2 + 2 * handling.braking * length)
    return legs[::-1]


def _curve_speed(arriving: Vector, leaving: Vector, handling: Handling) -> float:
    before, after = hypot(*arriving) + 1e-9, hypot(*leaving) + 1e-9
    turn = sqrt(max(1e-9, 2 - 2 * dot(arriving, leaving) / (before * after)))
    return sqrt(CURVE_ACCELERATION_SHARE * handling.acceleration * min(before, after) / turn)


def points_passed(position: Vector, speed: float, legs: Sequence[Leg], first: int) -> int:
    """The index of the first leg still to fly: nobody reports progress along a curve."""
    while legs[first].end.on_curve and first + 1 < len(legs):
        here = dist(position, legs[first].end.position)
        next_is_nearer = dist(position, legs[first + 1].end.position) < here
        if here > CURVE_LEAD_M + speed * CURVE_LEAD_S and not next_is_nearer:
            break
        first += 1
    return first


def fly_legs(
    fix: Fix,
    acceleration: Vector,
    legs: Sequence[Leg],
    held_s: float,
    handling: Handling,
    step: float,
) -> Iterator[Vector]:
    """A position every `step` seconds, without end.

    This is the inner loop of the simulator, so it works on plain floats.
    """
    (x, y, z), (vx, vy, vz), (ax, ay, az) = fix.position, fix.velocity, acceleration
    limit, braking, jerk = handling.acceleration, handling.braking, handling.jerk
    settle = max(handling.settle_s, 1.5 * step)
    for index, leg in enumerate(legs):
        cruise = handling.speeds.along(leg.end.speed, leg.rise)
        (end_x, end_y, end_z), exit_speed = leg.end.position, leg.exit_speed
        while True:
            dx, dy, dz = end_x - x, end_y - y, end_z - z
            distance = hypot(dx, dy, dz) + 1e-9
            dx, dy, dz = dx / distance, dy / distance, dz / distance
            closing = vx * dx + vy * dy + vz * dz
            if leg.end.on_curve:
                near = CURVE_LEAD_M + closing * CURVE_LEAD_S
            else:
                near = (
                    handling.turn_at_m if exit_speed or handling.keeps_speed else ARRIVED_WITHIN_M
                )
            if distance < near + closing * step / 2:
                break

            # Its acceleration cannot reverse at once, so it needs room before it brakes.
            ramp = max(0.0, ax * dx + ay * dy + az * dz) / jerk
            peak = closing + jerk * ramp * ramp / 2
            spare = peak * (ramp + braking / jerk / 2 + step / 2)
            room = (peak * peak - exit_speed * exit_speed) / (2 * braking) + spare
            if handling.keeps_speed:
                along = (cruise - closing) / settle
            elif closing > exit_speed and distance < room:
                along = (exit_speed * exit_speed - closing * closing) / (2 * distance)
            elif leg.end.on_curve:
                along = (min(cruise, exit_speed) - closing) / settle
            else:
                along = (min(cruise, exit_speed + distance) - closing) / settle
            along += closing / settle
            want_x = along * dx - vx / settle
            want_y = along * dy - vy / settle
            want_z = along * dz - vz / settle
            if handling.keeps_speed:
                want_x, want_y, want_z = _turn_only((want_x, want_y, want_z), (vx, vy, vz))

            part = min(1.0, limit / (hypot(want_x, want_y, want_z) + 1e-9))
            jx, jy, jz = want_x * part - ax, want_y * part - ay, want_z * part - az
            part = min(1.0, jerk * step / (hypot(jx, jy, jz) + 1e-9)) / 2
            jx, jy, jz = jx * part, jy * part, jz * part
            gain_x, gain_y, gain_z = (ax + jx) * step, (ay + jy) * step, (az + jz) * step
            x += (vx + gain_x / 2) * step
            y += (vy + gain_y / 2) * step
            z += (vz + gain_z / 2) * step
            vx, vy, vz = vx + gain_x, vy + gain_y, vz + gain_z
            ax, ay, az = ax + 2 * jx, ay + 2 * jy, az + 2 * jz
            yield x, y, z
        if not exit_speed and not handling.keeps_speed:
            vx = vy = vz = ax = ay = az = 0.0
            part = step / (step + 0.7)
            while held_s < SETTLING_S + (leg.end.hold or 0.0):
                held_s += step
                x, y, z = x + (end_x - x) * part, y + (end_y - y) * part, z + (end_z - z) * part
                yield x, y, z
        elif 0 < exit_speed < cruise / 2 and not leg.end.on_curve:
            # The next leg began while it was still braking, so it is already pushing that way.
            onward = difference(legs[index + 1].end.position, leg.end.position)
            push = CORNER_PUSH * limit / (hypot(*onward) + 1e-9)
            ax, ay, az = ax + push * onward[0], ay + push * onward[1], az + push * onward[2]
        held_s = 0.0
    while True:
        if handling.keeps_speed:
            x, y, z = x + vx * step, y + vy * step, z + vz * step
        yield x, y, z


def _turn_only(wanted: Vector, velocity: Vector) -> Vector:
    """A wing turns as hard as the wanted change is large, and does not slow down for it."""
    along = dot(wanted, velocity) / (dot(velocity, velocity) + 1e-9)
    x, y, z = (want - along * each for want, each in zip(wanted, velocity, strict=True))
    scale = hypot(*wanted) / (hypot(x, y, z) + 0.1)
    return x * scale, y * scale, z * scale
