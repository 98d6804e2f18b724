"""Between what an autopilot reports and ECEF.

Altitudes are above mean sea level on every node. Treating them as heights above the ellipsoid
shifts the whole swarm alike, so distances are right.
"""

from math import atan2, degrees, hypot

import pymap3d

from fanetd.core.motion.state import Vector, difference


def to_ecef(latitude: float, longitude: float, altitude: float) -> Vector:
    x, y, z = pymap3d.geodetic2ecef(latitude, longitude, altitude)
    return float(x), float(y), float(z)


def to_geodetic(position: Vector) -> Vector:
    """Latitude and longitude in degrees, and altitude in metres."""
    latitude, longitude, altitude = pymap3d.ecef2geodetic(*position)
    return float(latitude), float(longitude), float(altitude)


def enu_to_ecef(vector: Vector, latitude: float, longitude: float) -> Vector:
    """Rotate an east-north-up direction or velocity into ECEF."""
    x, y, z = pymap3d.enu2uvw(*vector, latitude, longitude)
    return float(x), float(y), float(z)


def angles_of(direction: Vector) -> tuple[float, float]:
    """From east, north and up: degrees clockwise from true north, and degrees above level."""
    east, north, up = direction
    return degrees(atan2(east, north)) % 360, degrees(atan2(up, hypot(east, north)))


def look_angles(origin: Vector, target: Vector) -> tuple[float, float]:
    """The azimuth and elevation of one ECEF position, seen from another."""
    return angles_of(pymap3d.uvw2enu(*difference(target, origin), *to_geodetic(origin)[:2]))
