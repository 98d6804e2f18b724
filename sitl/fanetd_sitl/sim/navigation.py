"""Stands in for each drone's telemetry: gives its tracker what an autopilot would report."""

import numpy as np

from fanetd.core.motion.state import Fix
from fanetd.core.motion.tracker import Tracker
from fanetd_sitl.world.frame import LocalFrame
from fanetd_sitl.world.world import Snapshot, World

TICKS_PER_FIX = 2


class Navigation:
    def __init__(self, world: World, trackers: list[Tracker]) -> None:
        scenario, frame = world.scenario, LocalFrame(world.scenario.origin)
        self._trackers = trackers
        self._axes, self._origin = frame.axes, np.array([frame.origin, (0, 0, 0)])
        self._with_gps = sorted(set(range(scenario.drones)) - world.gps.missing)
        for tracker, place in zip(trackers[scenario.drones :], scenario.ground, strict=True):
            tracker.stand_at(frame.to_ecef(place))

    def report(self, snapshot: Snapshot, now: float) -> None:
        if snapshot.tick % TICKS_PER_FIX == 0:
            fixes = (snapshot.measured.reshape(-1, 2, 3) @ self._axes + self._origin).tolist()
            for drone in self._with_gps:
                self._trackers[drone].observe(Fix(now, *fixes[drone]))
