"""The newest report of one node, as the ground holds it."""

import numpy as np
from numpy.typing import NDArray

from fanetd.ground.logic.report import STEP_S, Report

Array = NDArray[np.float64]

NEAR_EARTH_M = (6.3e6, 6.5e6)
REPORTS_MISSED, SLACK_S = 2, 1.0


class Sighting:
    def __init__(self, address: int, report: Report, now: float) -> None:
        self.report = report
        self.heard_at = now
        self.links = {link.peer ^ address: link for link in report.links}
        self.routes = {to ^ address: via ^ address for to, via in report.routes.items()}
        self._path = np.array(report.path, float).reshape(-1, 3).cumsum(0)
        radii = np.linalg.norm(self._path, axis=1)
        self.is_placed = bool(len(radii) and (radii.clip(*NEAR_EARTH_M) == radii).all())

    def is_stale(self, now: float) -> bool:
        return now - self.heard_at > REPORTS_MISSED * self.report.interval_ms / 1000 + SLACK_S

    def places(self, times: Array) -> Array:
        """Its predicted position in ECEF at each time, or NaN."""
        if not self.is_placed:
            return np.full((len(times), 3), np.nan)
        known = self.heard_at - self.report.fix_age_ms / 1000 + STEP_S * np.arange(len(self._path))
        return np.stack([np.interp(times, known, axis) for axis in self._path.T], axis=1)
