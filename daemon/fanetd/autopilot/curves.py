"""Points along the curves that missions can ask for."""

from math import atan2, ceil, cos, dist, hypot, pi, sin

import numpy as np

from fanetd.core.motion.geodesy import enu_to_ecef, to_ecef
from fanetd.core.motion.state import Vector

SPLINE_POINTS = 16
POINTS_PER_TURN = 24


def spline(start: Vector, leaving: Vector, end: Vector, arriving: Vector) -> list[Vector]:
    """ArduCopter's Hermite spline between two places, given its tangents. The ends are left out."""
    scale = min(1.0, 4 * dist(start, end) / (hypot(*leaving) + hypot(*arriving) + 1e-9))
    t = np.arange(1, SPLINE_POINTS)[:, None] / SPLINE_POINTS
    points = (
        start
        + (3 * t**2 - 2 * t**3) * np.subtract(end, start)
        + scale * ((t**3 - 2 * t**2 + t) * leaving + (t**3 - t**2) * arriving)
    )
    return [(x, y, z) for x, y, z in points.tolist()]


def circle(centre: Vector, radius: float, turns: float, start: Vector) -> list[Vector]:
    """Round a geodetic centre from the side nearest `start`; clockwise if `radius` is positive."""
    middle = np.array(to_ecef(*centre))
    east, north = (np.array(enu_to_ecef(axis, *centre[:2])) for axis in ((1, 0, 0), (0, 1, 0)))
    first = atan2((start - middle) @ east, (start - middle) @ north)
    sweep = 2 * pi * turns * (1 if radius > 0 else -1)
    bearings = np.linspace(first, first + sweep, ceil(turns * POINTS_PER_TURN) + 1)
    points = (middle + abs(radius) * (east * sin(each) + north * cos(each)) for each in bearings)
    return [(float(x), float(y), float(z)) for x, y, z in points]
