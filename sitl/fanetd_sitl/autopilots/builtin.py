"""A stand-in for ArduCopter that reports a planned flight in real MAVLink. It has no I/O.

It has ArduCopter's habits: nothing but heartbeats until asked, rates that a reboot forgets, item
0 as home, a target that stops without notice, and a position that freezes when GPS is lost.
"""

from math import inf, isnan
from typing import Any

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.itinerary import STEPS_AHEAD, Itinerary
from fanetd.core.motion.geodesy import to_geodetic
from fanetd.core.motion.state import Vector
from fanetd_sitl.world.frame import LocalFrame
from fanetd_sitl.world.missions import mission_for
from fanetd_sitl.world.motion import TICK_S
from fanetd_sitl.world.world import Snapshot, World

# Seconds after GPS is lost, and after a reboot.
EKF_GIVES_UP_S = 7.0
FREEZES_S = 15.0
SILENT_S = 2.0
FIRST_FIX_S = 5.0
EKF_SETTLES_S = 11.0

EKF_HEALTHY, EKF_WITHOUT_POSITION = 831, 167
POSITION_ONLY = 0x0FF8


class BuiltinAutopilot:
    def __init__(self, world: World, drone: int) -> None:
        self._drone = drone
        self.battery = 1.0
        self._frame = LocalFrame(world.scenario.origin)
        self._mission = mission_for(world.scenario, world.seed, drone)
        self._itinerary = Itinerary(self._mission.items, self._mission.home)
        self._mavlink = mavlink.MAVLink(None, drone + 1, mavlink.MAV_COMP_ID_AUTOPILOT1)
        self._mavlink.robust_parsing = True
        self._streams = {
            mavlink.MAVLINK_MSG_ID_HEARTBEAT: self._heartbeat,
            mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: self._position,
            mavlink.MAVLINK_MSG_ID_SYS_STATUS: self._status,
            mavlink.MAVLINK_MSG_ID_GPS_RAW_INT: self._gps,
            mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT: self._ekf,
            mavlink.MAVLINK_MSG_ID_HOME_POSITION: self._home,
            mavlink.MAVLINK_MSG_ID_MISSION_CURRENT: self._current_item,
            mavlink.MAVLINK_MSG_ID_POSITION_TARGET_GLOBAL_INT: self._position_target,
        }
        self._ticks_between = {mavlink.MAVLINK_MSG_ID_HEARTBEAT: 10}
        self._now = 0.0
        # The flight begins in the air, long after booting.
        self._booted_at = -60.0
        self._gps_lost_at = -inf if drone in world.gps.missing else inf
        self._reported = [0] * 7
        self._aim: list[float] | None = None
        self._target: Vector | None = None
        self._mode = mavlink.COPTER_MODE_LOITER

    def set_gps(self, working: bool) -> None:
        self._gps_lost_at = inf if working else min(self._gps_lost_at, self._now)

    def reboot(self) -> None:
        """Forget the rates and the position, and restart the clock. The planned flight goes on."""
        self._booted_at = self._now
        self._ticks_between = {mavlink.MAVLINK_MSG_ID_HEARTBEAT: 10}
        self._reported = [0] * 7

    def tick(self, snapshot: Snapshot) -> bytes:
        """The telemetry that is due."""
        self._now = snapshot.tick * TICK_S
        self._follow_flight(snapshot.states[self._drone, 6:].tolist())
        if self._uptime < SILENT_S:
            return b""
        phase = snapshot.tick + self._drone
        due = [kind for kind, ticks in self._ticks_between.items() if phase % ticks == 0]
        return self._pack([self._streams[kind](snapshot) for kind in due]) if due else b""

    def receive(self, data: bytes) -> bytes:
        """The answers to a companion's requests."""
        answers = []
        for message in self._mavlink.parse_buffer(data) or []:
            is_for_us = getattr(message, "target_system", None) in (0, self._mavlink.srcSystem)
            if is_for_us and self._uptime >= SILENT_S:
                answers += self._answer(message)
        return self._pack(answers)

    @property
    def _uptime(self) -> float:
        return self._now - self._booted_at

    def _pack(self, messages: list[Any]) -> bytes:
        packed = b""
        for message in filter(None, messages):
            packed += message.pack(self._mavlink)
            self._mavlink.seq = (self._mavlink.seq + 1) % 256
        return packed

    def _follow_flight(self, aim: list[float]) -> None:
        if isnan(aim[0]):
            self._aim = self._target = None
        elif aim != self._aim:
            position = self._frame.to_ecef((aim[0], aim[1], aim[2]))
            self._aim, self._target = aim, to_geodetic(position)
            in_mission = self._itinerary.go_to_target(position, STEPS_AHEAD)
            self._mode = mavlink.COPTER_MODE_AUTO if in_mission else mavlink.COPTER_MODE_GUIDED

    def _answer(self, request: Any) -> list[Any]:
        asker, items = (request.get_srcSystem(), request.get_srcComponent()), self._mission.items
        match request.get_type():
            case "COMMAND_LONG":
                return self._obey(request, asker)
            case "MISSION_REQUEST_LIST":
                count = 0 if request.mission_type else len(items)
                return [self._mavlink.mission_count_encode(*asker, count, request.mission_type)]
            case "MISSION_REQUEST_INT" | "MISSION_REQUEST" if request.seq < len(items):
                return [items[request.seq].to_message(request.seq, *asker)]
            case "MISSION_REQUEST_INT" | "MISSION_REQUEST" | "MISSION_COUNT":
                return [self._mavlink.mission_ack_encode(*asker, mavlink.MAV_MISSION_DENIED)]
        return []

    def _obey(self, order: Any, asker: tuple[int, int]) -> list[Any]:
        result, answer = mavlink.MAV_RESULT_ACCEPTED, None
        kind = int(order.param1) if order.param1 in self._streams else None
        if kind is not None and order.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
            self._ticks_between.pop(kind, None)
            if 0 < order.param2 < 1e9:
                self._ticks_between[kind] = max(1, round(order.param2 / 1e6 / TICK_S))
        elif kind is not None and order.command == mavlink.MAV_CMD_GET_MESSAGE_INTERVAL:
            interval_us = round(self._ticks_between.get(kind, 0) * TICK_S * 1e6) or -1
            answer = self._mavlink.message_interval_encode(kind, interval_us)
        else:
            result = mavlink.MAV_RESULT_UNSUPPORTED
        return [answer, self._mavlink.command_ack_encode(order.command, result, 0, 0, *asker)]

    def _heartbeat(self, _: Snapshot) -> Any:
        return self._mavlink.heartbeat_encode(
            mavlink.MAV_TYPE_QUADROTOR,
            mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA,
            mavlink.MAV_MODE_FLAG_SAFETY_ARMED | mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED,
            self._mode,
            mavlink.MAV_STATE_ACTIVE,
        )

    def _position(self, snapshot: Snapshot) -> Any:
        if self._uptime >= FIRST_FIX_S and self._now - self._gps_lost_at < FREEZES_S:
            x, y, z, east, north, up = snapshot.measured[self._drone].tolist()
            latitude, longitude, altitude = self._frame.to_geodetic((x, y, z))
            height = altitude - self._mission.home[2]
            place = [latitude * 1e7, longitude * 1e7, altitude * 1000, height * 1000]
            velocity = [max(-32767, min(32767, each * 100)) for each in (north, east, -up)]
            self._reported = [round(each) for each in place + velocity]
        time_ms = round(self._uptime * 1000)
        return self._mavlink.global_position_int_encode(time_ms, *self._reported, 0)

    def _status(self, _: Snapshot) -> Any:
        percent = round(100 * self.battery)
        return self._mavlink.sys_status_encode(0, 0, 0, 0, 16000, -1, percent, *[0] * 6)

    def _gps(self, _: Snapshot) -> Any:
        has_fix = self._uptime >= FIRST_FIX_S and self._now < self._gps_lost_at
        fix = mavlink.GPS_FIX_TYPE_3D_FIX if has_fix else mavlink.GPS_FIX_TYPE_NO_FIX
        place = self._reported[:3]
        return self._mavlink.gps_raw_int_encode(0, fix, *place, 120, 200, 0, 0, 10 * has_fix)

    def _ekf(self, _: Snapshot) -> Any:
        settled = self._uptime >= FIRST_FIX_S + EKF_SETTLES_S
        healthy = settled and self._now - self._gps_lost_at < EKF_GIVES_UP_S
        flags = EKF_HEALTHY if healthy else EKF_WITHOUT_POSITION
        return self._mavlink.ekf_status_report_encode(flags, *[0] * 5)

    def _home(self, _: Snapshot) -> Any:
        latitude, longitude, altitude = self._mission.home
        place = round(latitude * 1e7), round(longitude * 1e7), round(altitude * 1000)
        return self._mavlink.home_position_encode(*place, 0, 0, 0, [1, 0, 0, 0], 0, 0, 0)

    def _current_item(self, _: Snapshot) -> Any:
        running = self._mode == mavlink.COPTER_MODE_AUTO
        state = mavlink.MISSION_STATE_ACTIVE if running else mavlink.MISSION_STATE_NOT_STARTED
        seq = self._itinerary.steps[0].start.seq if self._itinerary.steps else 0
        total = len(self._mission.items) - 1
        return self._mavlink.mission_current_encode(seq, total, state, int(running))

    def _position_target(self, _: Snapshot) -> Any:
        if self._target is None:
            return None
        latitude, longitude, altitude = self._target
        place = round(latitude * 1e7), round(longitude * 1e7), altitude
        return self._mavlink.position_target_global_int_encode(
            round(self._uptime * 1000), mavlink.MAV_FRAME_GLOBAL, POSITION_ONLY, *place, *[0] * 8
        )
