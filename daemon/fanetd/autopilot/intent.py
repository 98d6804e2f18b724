"""Works out where the aircraft means to go, from its mode, its mission and its target."""

from math import dist, hypot, inf
from typing import Any

from msgspec.structs import replace

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.download import MissionDownload
from fanetd.autopilot.items import ABOVE_SEA, MissionItem, is_on_earth
from fanetd.autopilot.itinerary import SAME_PLACE_M, Itinerary, aim_at, find_target, level_distance
from fanetd.autopilot.mission import LAND, RETURN, TAKE_OFF, return_path
from fanetd.autopilot.modes import Mode, mode_of
from fanetd.core.motion.geodesy import to_ecef
from fanetd.core.motion.intent import Intent, Waypoint
from fanetd.core.motion.state import Vector

TARGET_LIFE_S = (1.1, 4.5)
MOVING_AFTER_CHANGES = 3
IGNORES_POSITION = 0b11
LANDING_WITHIN_M = 10.0


class IntentReader:
    def __init__(self) -> None:
        self.download = MissionDownload()
        self.mode = Mode.GUIDED
        self.home: Vector | None = None
        self.seq: int | None = None
        self._first_item_is_home = True
        self._is_paused = False
        self._items: list[MissionItem] | None = None
        self._itinerary: Itinerary | None = None
        self._target: Vector | None = None
        self._target_place: Vector | None = None
        self._target_heard_at = -inf
        self._target_life = TARGET_LIFE_S[1]
        self._target_changes = 0
        self._is_stale = True
        self._intent: Intent | None = None

    def on_heartbeat(self, message: Any) -> None:
        self._first_item_is_home = message.autopilot != mavlink.MAV_AUTOPILOT_PX4
        if (mode := mode_of(message)) != self.mode:
            if mode == Mode.DISARMED:
                self._itinerary = self._items = None
            self.mode, self._is_stale = mode, True
            self._drop_target()

    def on_home(self, message: Any) -> None:
        home = message.latitude / 1e7, message.longitude / 1e7, message.altitude / 1000
        if is_on_earth(*home) and (not self.home or dist(to_ecef(*home), to_ecef(*self.home)) > 1):
            self.home, self._items = home, None

    def on_current_item(self, message: Any) -> None:
        items = self.download.items
        # Older firmware sends neither the total nor the state.
        if message.mission_state and items is not None:
            total = 0 if message.total == 0xFFFF else message.total
            if total != max(0, len(items) - self._first_item_is_home):
                self.download.discard()
        seq = message.seq + (not self._first_item_is_home)
        is_paused = message.mission_state == mavlink.MISSION_STATE_PAUSED
        if (seq, is_paused) == (self.seq, self._is_paused):
            return
        self.seq, self._is_paused, self._is_stale = seq, is_paused, True
        if self._itinerary:
            self._itinerary.go_to_item(seq)
            if self.mode == Mode.MISSION and not self._target_is_in_step():
                self._drop_target()

    def on_target(self, message: Any, now: float) -> None:
        is_absolute = message.coordinate_frame in ABOVE_SEA
        if message.type_mask & IGNORES_POSITION or not (is_absolute or self.home):
            self._drop_target()
            return
        datum = self.home[2] if self.home and not is_absolute else 0.0
        place = message.lat_int / 1e7, message.lon_int / 1e7, datum + message.alt
        if not is_on_earth(*place) or place[:2] == (0, 0):
            return
        shortest, longest = TARGET_LIFE_S
        self._target_life = max(shortest, min(longest, 2.2 * (now - self._target_heard_at)))
        self._target_heard_at = now
        self._target_changes = 0 if place == self._target_place else self._target_changes + 1
        self._target_place = place
        # PX4, and ArduPilot under a streaming controller, report a setpoint that runs just ahead.
        if self._target_changes >= MOVING_AFTER_CHANGES:
            self._drop_target()
        elif self._target_changes or self._target is None:
            self._target, self._is_stale = to_ecef(*place), True
            if self._itinerary and self.mode == Mode.MISSION:
                self._itinerary.go_to_target(self._target)

    def intent(self, place: Vector, now: float) -> Intent | None:
        """The same object for as long as nothing changes. `place` is where the aircraft is."""
        if now - self._target_heard_at > self._target_life:
            self._drop_target()
        if self.download.items is not self._items:
            self._adopt_mission()
        if self._is_stale:
            self._is_stale = False
            waypoints = tuple(self._waypoints(place))
            intent = Intent(waypoints, self.mode == Mode.GUIDED) if waypoints else None
            self._intent = self._intent if intent == self._intent else intent
        return self._intent

    def _drop_target(self) -> None:
        if self._target:
            self._target, self._is_stale = None, True

    def _target_is_in_step(self) -> bool:
        if not (self._itinerary and self._itinerary.steps and self._target):
            return False
        return find_target(self._itinerary.steps[0].waypoints, self._target) is not None

    def _adopt_mission(self) -> None:
        items = self._items = self.download.items
        self._itinerary, self._is_stale = None, True
        if items and self._first_item_is_home and self.home is None and items[0].has_place:
            place = items[0].latitude, items[0].longitude, items[0].altitude
            self.home = place if is_on_earth(*place) else None
        if items and self.home:
            placeholder = [] if self._first_item_is_home else [MissionItem(0)]
            self._itinerary = Itinerary(placeholder + items, self.home)
            self._itinerary.go_to_item(self.seq or 1)

    def _waypoints(self, place: Vector) -> list[Waypoint]:
        if self.mode == Mode.DISARMED or (self.mode == Mode.MISSION and self._is_paused):
            return []
        if self.mode == Mode.RETURN:
            return self._way_home(place)
        if self.mode == Mode.MISSION and self._itinerary and self._itinerary.steps:
            return self._way_through_mission(self._itinerary, place)
        return [Waypoint(self._target, hold=inf)] if self._target else []

    def _way_home(self, place: Vector) -> list[Waypoint]:
        if self.home is None:
            return [Waypoint(self._target, hold=inf)] if self._target else []
        path = return_path(place, self.home)[1:]
        if self._target:
            return aim_at(self._target, path)
        is_landing = level_distance(to_ecef(*place), path[0].position) < LANDING_WITHIN_M
        return [] if is_landing else path

    def _way_through_mission(self, itinerary: Itinerary, place: Vector) -> list[Waypoint]:
        step, here = itinerary.steps[0], to_ecef(*place)
        if step.command == RETURN:
            return self._way_home(place)
        if self._target and not self._target_is_in_step() and step.command not in TAKE_OFF:
            self.download.suspect()
            return [Waypoint(self._target, step.start.speed, inf)]
        if self.seq is None and self._target is None:
            return []
        if step.command in LAND and level_distance(here, step.waypoints[0].position) < SAME_PLACE_M:
            return []
        waypoints = itinerary.waypoints(self._target)
        if step.command in TAKE_OFF:
            # It climbs from where it stands, which need not be home.
            rise = hypot(*waypoints[0].position) - hypot(*here)
            waypoints[0] = replace(waypoints[0], position=to_ecef(*place[:2], place[2] + rise))
        return waypoints
