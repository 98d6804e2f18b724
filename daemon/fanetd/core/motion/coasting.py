"""Extends the present manoeuvre, for an aircraft whose intent is unknown."""

from collections.abc import Iterator
from math import cos, exp, hypot, sin

from fanetd.core.motion.state import Fix, Vector, dot

MANOEUVRE_LASTS_S = 2.0
TURNING_RAD_S = 0.03
LEAST_SPEED = 0.5


def turn_rate(fix: Fix, acceleration: Vector) -> float:
    """Radians a second about the vertical, anticlockwise seen from above."""
    (x, y, z), (vx, vy, vz) = fix.position, fix.velocity
    left = y * vz - z * vy, z * vx - x * vz, x * vy - y * vx
    radius = hypot(x, y, z)
    return dot(acceleration, left) * radius / (dot(left, left) + (2 * radius) ** 2)


def coast(fix: Fix, acceleration: Vector, turning_for_s: float, step: float) -> Iterator[Vector]:
    """A position every `step` seconds. A turn is expected to last in proportion to its age."""
    (x, y, z), (vx, vy, vz) = fix.position, fix.velocity
    radius = hypot(x, y, z)
    up_x, up_y, up_z = x / radius, y / radius, z / radius
    climb = vx * up_x + vy * up_y + vz * up_z
    vx, vy, vz = vx - climb * up_x, vy - climb * up_y, vz - climb * up_z
    speed = hypot(vx, vy, vz) + 1e-9
    ahead_x, ahead_y, ahead_z = vx / speed, vy / speed, vz / speed
    left_x = up_y * ahead_z - up_z * ahead_y
    left_y = up_z * ahead_x - up_x * ahead_z
    left_z = up_x * ahead_y - up_y * ahead_x
    gaining = dot(acceleration, (ahead_x, ahead_y, ahead_z)) if speed > LEAST_SPEED else 0.0
    rate, heading = turn_rate(fix, acceleration), 0.0
    fade = exp(-step / MANOEUVRE_LASTS_S)
    turn_fade = exp(-step / (MANOEUVRE_LASTS_S + 2 * turning_for_s))
    while True:
        flown = max(0.0, speed + gaining * step / 2) * step
        bearing = heading + rate * step / 2
        ahead, left, up = flown * cos(bearing), flown * sin(bearing), climb * step
        x += ahead * ahead_x + left * left_x + up * up_x
        y += ahead * ahead_y + left * left_y + up * up_y
        z += ahead * ahead_z + left * left_z + up * up_z
        yield x, y, z
        speed, heading = max(0.0, speed + gaining * step), heading + rate * step
        gaining, rate = gaining * fade, rate * turn_fade
