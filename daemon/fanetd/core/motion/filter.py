"""A constant-velocity Kalman filter over this node's own fixes."""

from math import dist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanetd.core.motion.state import Fix

POSITION_NOISE_M = 1.5
VELOCITY_NOISE_M_S = 0.2
MANOEUVRE_M_S2 = 3.0
JUMP_M = 15.0

_IDENTITY = np.eye(2)
_MEASUREMENT_NOISE = np.diag([POSITION_NOISE_M**2, VELOCITY_NOISE_M_S**2])


def _invert(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """For 2 x 2, several times faster than numpy's general routine."""
    (a, b), (c, d) = matrix.tolist()
    scale = 1 / (a * d - b * c)
    return np.array(((d * scale, -b * scale), (-c * scale, a * scale)))


class Filter:
    """The three axes have the same noise, so they are three columns of one 2-state filter."""

    def __init__(self, first: Fix) -> None:
        # filterpy takes most of a second to import, which a node with no autopilot never pays.
        from filterpy.kalman import KalmanFilter

        self.estimate = first
        self._kalman: Any = KalmanFilter(dim_x=2, dim_z=2)
        self._kalman.x = np.array((first.position, first.velocity))
        self._kalman.P = _MEASUREMENT_NOISE.copy()
        self._kalman.R = _MEASUREMENT_NOISE
        self._kalman.inv = _invert

    def follows_on(self, fix: Fix) -> bool:
        """False if the position has jumped, as it does when GPS returns."""
        step = fix.time - self.estimate.time
        (x, y, z), (vx, vy, vz) = self.estimate.position, self.estimate.velocity
        expected = x + vx * step, y + vy * step, z + vz * step
        return step > 0 and dist(expected, fix.position) < JUMP_M

    def update(self, fix: Fix) -> None:
        step = fix.time - self.estimate.time
        # White-noise acceleration.
        noise = MANOEUVRE_M_S2**2 * step
        self._kalman.predict(
            F=np.array(((1.0, step), (0.0, 1.0))),
            Q=np.array(((noise * step * step / 3, noise * step / 2), (noise * step / 2, noise))),
        )
        self._kalman.update(np.array((fix.position, fix.velocity)), H=_IDENTITY)
        (x, y, z), (vx, vy, vz) = self._kalman.x.tolist()
        self.estimate = Fix(fix.time, (x, y, z), (vx, vy, vz))
