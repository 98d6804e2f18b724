"""Filters this node's own fixes and forecasts its motion."""

from math import dist, hypot
from typing import Any

import numpy as np

from fanetd.core.motion.state import MAX_SPEED, Fix, Forecast, Vector

POSITION_NOISE_M = 1.5
VELOCITY_NOISE_M_S = 0.3
MANOEUVRE_M_S2 = 3.0
FIX_LIFE_S = 3.0
JUMP_M = 15.0
BASE_SPREAD_M = 1.5

_IDENTITY = np.eye(6)
_MEASUREMENT_NOISE = np.diag([POSITION_NOISE_M**2] * 3 + [VELOCITY_NOISE_M_S**2] * 3)
_COUPLING = np.eye(6, k=3)
# White-noise acceleration: the terms of the process noise in dt³, dt² and dt.
_PROCESS_NOISE = MANOEUVRE_M_S2**2 * np.stack(
    [
        np.kron(np.array(term), np.eye(3))
        for term in ([[1 / 3, 0], [0, 0]], [[0, 0.5], [0.5, 0]], [[0, 0], [0, 1]])
    ],
    axis=-1,
)


def _start_filter(fix: Fix) -> Any:
    # filterpy takes most of a second to import, which a node with no autopilot never pays.
    from filterpy.kalman import KalmanFilter

    kalman = KalmanFilter(dim_x=6, dim_z=6)
    kalman.x = np.array([*fix.position, *fix.velocity])
    kalman.P = _MEASUREMENT_NOISE.copy()
    kalman.R = _MEASUREMENT_NOISE
    kalman.H = _IDENTITY
    return kalman


class Tracker:
    """A constant-velocity Kalman filter, stepped only when a forecast is asked for."""

    def __init__(self) -> None:
        self._kalman: Any = None
        self._pending: Fix | None = None
        self._forecast: Forecast | None = None
        self._stationary = False

    def stand_at(self, position: Vector) -> None:
        """For a ground node: the position never expires."""
        self._forecast = Forecast(0.0, *position, 0.0, 0.0, 0.0, 0.0)
        self._stationary = True

    def observe(self, fix: Fix | None) -> None:
        """Take the newest fix, or None when the position can no longer be trusted."""
        if self._stationary:
            return
        self._pending = fix
        if fix is None:
            self._forecast = None

    def forecast(self, now: float) -> Forecast | None:
        if self._pending:
            self._forecast = self._filter(self._pending)
            self._pending = None
        if self._forecast and not self._stationary and now - self._forecast.time > FIX_LIFE_S:
            self._forecast = None
        return self._forecast

    def _filter(self, fix: Fix) -> Forecast | None:
        last = self._forecast
        step = fix.time - last.time if last else 0.0
        if last is None or step <= 0 or dist(last.position_at(fix.time), fix.position) > JUMP_M:
            self._kalman = _start_filter(fix)
            turning = 0.0
        else:
            self._kalman.predict(
                F=_IDENTITY + _COUPLING * step, Q=_PROCESS_NOISE @ (step**3, step**2, step)
            )
            self._kalman.update((*fix.position, *fix.velocity))
            turning = dist(fix.velocity, (last.vx, last.vy, last.vz)) / max(step, 0.2)
        x, y, z, vx, vy, vz = self._kalman.x.tolist()
        if hypot(vx, vy, vz) > MAX_SPEED:
            return None
        return Forecast(fix.time, x, y, z, vx, vy, vz, BASE_SPREAD_M + turning / 2)
