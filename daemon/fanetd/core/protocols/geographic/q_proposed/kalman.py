"""Equation (3): a constant-velocity Kalman filter over one neighbour's reported positions.

The three axes have the same noise, so they share one 2 x 2 covariance, written out by hand: there
is a step for every hello heard.
"""

from fanetd.core.motion.state import Vector

ACCELERATION_VARIANCE = 2.0**2
MEASUREMENT_VARIANCE = 3.0**2
FIRST_VELOCITY_VARIANCE = 10.0**2


def _moved(start: Vector, direction: Vector, by: float) -> Vector:
    return start[0] + by * direction[0], start[1] + by * direction[1], start[2] + by * direction[2]


class Track:
    def __init__(self, position: Vector, now: float) -> None:
        self.velocity: Vector = 0.0, 0.0, 0.0
        self._position = position
        self._time = now
        self._covariance = MEASUREMENT_VARIANCE, 0.0, FIRST_VELOCITY_VARIANCE

    def position_at(self, time: float) -> Vector:
        return _moved(self._position, self.velocity, time - self._time)

    def correct(self, measured: Vector, now: float) -> None:
        step, (of_position, joint, of_velocity) = now - self._time, self._covariance
        noise = ACCELERATION_VARIANCE * step * step
        of_position += step * (2 * joint + step * of_velocity) + noise * step * step / 4
        joint += step * of_velocity + noise * step / 2
        of_velocity += noise

        predicted, doubt = self.position_at(now), of_position + MEASUREMENT_VARIANCE
        surprise = _moved(measured, predicted, -1)
        self._position = _moved(predicted, surprise, of_position / doubt)
        self.velocity = _moved(self.velocity, surprise, joint / doubt)
        self._time, kept = now, MEASUREMENT_VARIANCE / doubt
        self._covariance = of_position * kept, joint * kept, of_velocity - joint * joint / doubt
