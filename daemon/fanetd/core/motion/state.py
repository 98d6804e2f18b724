"""Positions and velocities. All are earth-centred and earth-fixed (ECEF), in metres.

ECEF needs no shared origin, and distances in it are plain Euclidean everywhere on the globe.
"""

import struct
from math import inf, sqrt

from msgspec import Struct

from fanetd.core.wire.sections import BadFrame

Vector = tuple[float, float, float]

MAX_SPEED = 327.0
_WIRE = struct.Struct("!3i3hB")  # centimetres, centimetres a second, quarter metres
_FURTHEST_CM = 2 * 10**9  # short of the wire's limit, so that a forecast can be passed on later


def difference(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


class Fix(Struct, frozen=True, gc=False):
    """One measurement of this node's own motion."""

    time: float
    position: Vector
    velocity: Vector


class Forecast(Struct, frozen=True, gc=False):
    """A straight-line prediction from `time` on; `spread` is its error after one second."""

    time: float
    x: float
    y: float
    z: float
    vx: float
    vy: float
    vz: float
    spread: float

    def position_at(self, time: float) -> Vector:
        ahead = time - self.time
        return self.x + self.vx * ahead, self.y + self.vy * ahead, self.z + self.vz * ahead

    def pack(self, now: float) -> bytes:
        x, y, z = self.position_at(now)
        return _WIRE.pack(
            int(x * 100),
            int(y * 100),
            int(z * 100),
            int(self.vx * 100),
            int(self.vy * 100),
            int(self.vz * 100),
            min(255, int(self.spread * 4)),
        )


def unpack_forecast(packed: bytes, now: float) -> Forecast:
    if len(packed) != _WIRE.size:
        raise BadFrame("malformed")
    x, y, z, vx, vy, vz, spread = _WIRE.unpack(packed)
    if x * x + y * y + z * z > _FURTHEST_CM**2:
        raise BadFrame("malformed")
    return Forecast(now, x / 100, y / 100, z / 100, vx / 100, vy / 100, vz / 100, spread / 4)


def separation(a: Forecast, b: Forecast, time: float) -> tuple[float, float]:
    """The distance between two nodes at `time`, at least a metre, and how fast it grows."""
    ahead_a, ahead_b = time - a.time, time - b.time
    dx = b.x + b.vx * ahead_b - a.x - a.vx * ahead_a
    dy = b.y + b.vy * ahead_b - a.y - a.vy * ahead_a
    dz = b.z + b.vz * ahead_b - a.z - a.vz * ahead_a
    distance = sqrt(dx * dx + dy * dy + dz * dz + 1)
    return distance, (dx * (b.vx - a.vx) + dy * (b.vy - a.vy) + dz * (b.vz - a.vz)) / distance


def link_expiry(a: Forecast, b: Forecast, reach: float, now: float) -> float:
    """Seconds until two nodes are further apart than `reach`; 0 if they already are."""
    distance, opening = separation(a, b, now)
    if distance >= reach:
        return 0.0
    speed_squared = (b.vx - a.vx) ** 2 + (b.vy - a.vy) ** 2 + (b.vz - a.vz) ** 2
    if speed_squared < 1e-6:
        return inf
    along = distance * opening
    return (sqrt(along**2 + speed_squared * (reach**2 - distance**2)) - along) / speed_squared
