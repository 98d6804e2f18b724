"""Places a scenario's east-north-up metres on the globe."""

import numpy as np

from fanetd.core.motion.geodesy import enu_to_ecef, to_ecef, to_geodetic
from fanetd.core.motion.state import Vector


class LocalFrame:
    def __init__(self, origin: Vector) -> None:
        """`origin` is latitude, longitude and altitude."""
        self.origin = np.array(to_ecef(*origin))
        self.axes = np.array(
            [enu_to_ecef(axis, *origin[:2]) for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))]
        )

    def to_ecef(self, place: Vector) -> Vector:
        x, y, z = (place @ self.axes + self.origin).tolist()
        return x, y, z

    def to_geodetic(self, place: Vector) -> Vector:
        return to_geodetic(self.to_ecef(place))

    def from_geodetic(self, latitude: float, longitude: float, altitude: float) -> Vector:
        return self.from_ecef(to_ecef(latitude, longitude, altitude))

    def from_ecef(self, position: Vector) -> Vector:
        x, y, z = (self.axes @ (position - self.origin)).tolist()
        return x, y, z
