"""Stands in for each drone's telemetry: gives its tracker what an autopilot would report."""

from math import inf, isnan

import numpy as np

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.itinerary import STEPS_AHEAD, Itinerary
from fanetd.autopilot.streams import WANTED_HZ
from fanetd.core.motion.intent import Intent, Waypoint
from fanetd.core.motion.state import Fix
from fanetd.core.motion.tracker import Tracker
from fanetd_sitl.world.frame import LocalFrame
from fanetd_sitl.world.missions import mission_for
from fanetd_sitl.world.motion import TICK_S
from fanetd_sitl.world.world import Snapshot, World

TICKS_PER_FIX = round(1 / WANTED_HZ[mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT] / TICK_S)
TICKS_PER_TARGET = round(1 / WANTED_HZ[mavlink.MAVLINK_MSG_ID_POSITION_TARGET_GLOBAL_INT] / TICK_S)


class Navigation:
    def __init__(self, world: World, trackers: list[Tracker]) -> None:
        scenario, frame = world.scenario, LocalFrame(world.scenario.origin)
        self._world, self._frame, self._trackers = world, frame, trackers
        self._origin = np.array([frame.origin, (0, 0, 0)])
        self._with_gps = sorted(set(range(scenario.drones)) - world.gps.missing)
        self._aims: dict[int, list[float]] = {}
        self._itineraries: dict[int, Itinerary] = {}
        for tracker, place in zip(trackers[scenario.drones :], scenario.ground, strict=True):
            tracker.stand_at(frame.to_ecef(place))

    def report(self, snapshot: Snapshot, now: float) -> None:
        if snapshot.tick % TICKS_PER_TARGET == 0:
            aims = snapshot.states[:, 6:].tolist()
            for drone in self._with_gps:
                self._report_target(drone, aims[drone])
        if snapshot.tick % TICKS_PER_FIX == 0:
            measured = snapshot.measured.reshape(-1, 2, 3)
            fixes = (measured @ self._frame.axes + self._origin).tolist()
            for drone in self._with_gps:
                self._trackers[drone].observe(Fix(now, *fixes[drone]))

    def _report_target(self, drone: int, aim: list[float]) -> None:
        predictor = self._trackers[drone].predictor
        if isnan(aim[0]):
            predictor.intent = None
        elif predictor.intent is None or aim != self._aims[drone]:
            self._aims[drone] = aim
            target, itinerary = (
                self._frame.to_ecef((aim[0], aim[1], aim[2])),
                self._itinerary(drone),
            )
            if itinerary.go_to_target(target, STEPS_AHEAD):
                predictor.intent = Intent(tuple(itinerary.waypoints(target)))
            else:
                predictor.intent = Intent((Waypoint(target, hold=inf),), guided=True)

    def _itinerary(self, drone: int) -> Itinerary:
        if drone not in self._itineraries:
            mission = mission_for(self._world.scenario, self._world.seed, drone)
            self._itineraries[drone] = Itinerary(mission.items, mission.home)
        return self._itineraries[drone]
