"""Runs a log through the daemon's own telemetry path, and scores what it predicted."""

from collections.abc import Iterable, Iterator
from math import hypot
from typing import Any, NamedTuple

import numpy as np

from fanetd.autopilot.modes import Mode
from fanetd.autopilot.telemetry import UNDERSTOOD, Telemetry
from fanetd.autopilot.tlog import Tlog
from fanetd.core.motion.geodesy import enu_to_ecef
from fanetd.core.motion.state import Vector
from fanetd.core.motion.tracker import PATH_STEP_S, Tracker

HORIZONS_S = (1.0, 2.5, 5.0)
AIRBORNE_M = 2.0
LONGEST_GAP_S = 1.5


class Moment(NamedTuple):
    """One believed position, and what was predicted from it and the messages before it."""

    time_boot_ms: int
    position: Vector
    velocity: Vector
    is_airborne: bool
    predicted: list[Vector]
    """One position per horizon."""


class Replay:
    def __init__(self, log: Tlog, system_id: int | None) -> None:
        self._log = log
        self.telemetry = Telemetry(Tracker(), system_id)
        self.warnings: list[str] = []

    def moments(self) -> Iterator[Moment]:
        telemetry, now = self.telemetry, 0.0
        for now, message in self._log.messages(UNDERSTOOD):
            before = telemetry.position.last
            telemetry.handle(message, now)
            report = telemetry.position.last
            if report is before or report is None:
                continue
            if path := telemetry.tracker.path(now, HORIZONS_S[-1]):
                velocity = message.vy / 100, message.vx / 100, -message.vz / 100
                yield Moment(
                    message.time_boot_ms,
                    report.position,
                    enu_to_ecef(velocity, *report.place[:2]),
                    self._is_airborne(message),
                    [path[round(horizon / PATH_STEP_S)][1] for horizon in HORIZONS_S],
                )
        self.warnings = self._log.warnings() + telemetry.warnings(now)

    def _is_airborne(self, position: Any) -> bool:
        is_moving = hypot(position.vx, position.vy) > 100
        is_up = position.relative_alt > AIRBORNE_M * 1000
        return self.telemetry.reader.mode != Mode.DISARMED and (is_up or is_moving)


_ROW = np.dtype(
    [
        ("time_boot_ms", float),
        ("position", float, 3),
        ("velocity", float, 3),
        ("is_airborne", bool),
        ("predicted", float, (len(HORIZONS_S), 3)),
    ]
)


def score(moments: Iterable[Moment]) -> dict[str, Any]:
    """Per horizon, the error in metres against the position that was reported later."""
    table = np.fromiter(moments, _ROW)
    steps = np.diff(table["time_boot_ms"] / 1000, prepend=0.0)
    # A reboot becomes a gap, and no prediction is scored across a gap.
    is_gap = (steps <= 0) | (steps > LONGEST_GAP_S)
    times, stretch = np.where(is_gap, 2 * HORIZONS_S[-1], steps).cumsum(), is_gap.cumsum()
    ends = times[np.searchsorted(stretch, stretch, side="right") - 1]
    positions, velocities, airborne = table["position"], table["velocity"], table["is_airborne"]
    predicted = table["predicted"]
    rows = []
    for index, horizon in enumerate(HORIZONS_S):
        truth = np.stack([np.interp(times + horizon, times, axis) for axis in positions.T], axis=1)
        scored = airborne & (times + horizon <= ends)
        ours = np.linalg.norm(predicted[:, index] - truth, axis=1)[scored]
        plain = np.linalg.norm(positions + velocities * horizon - truth, axis=1)[scored]
        rows.append(
            {
                "horizon_s": horizon,
                "predictions": len(ours),
                "mean_error_m": round(float(ours.mean()), 3) if len(ours) else None,
                "p95_error_m": round(float(np.quantile(ours, 0.95)), 3) if len(ours) else None,
                "constant_velocity_error_m": round(float(plain.mean()), 3) if len(ours) else None,
            }
        )
    return {"positions": len(table), "horizons": rows}
