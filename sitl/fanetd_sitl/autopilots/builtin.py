"""A stand-in for ArduCopter that reports a planned flight in real MAVLink. It has no I/O."""

from typing import Any

from pymavlink.dialects.v20 import common as mavlink

from fanetd_sitl.world.frame import LocalFrame
from fanetd_sitl.world.motion import TICK_S
from fanetd_sitl.world.world import Snapshot, World

AUTO_MODE = 3


class BuiltinAutopilot:
    def __init__(self, world: World, drone: int) -> None:
        self._drone = drone
        self._has_gps = drone not in world.gps.missing
        self._battery_j = world.scenario.energy.battery_wh * 3600
        self._frame = LocalFrame(world.scenario.origin)
        self._mavlink = mavlink.MAVLink(None, drone + 1, mavlink.MAV_COMP_ID_AUTOPILOT1)
        self._mavlink.robust_parsing = True
        # Like ArduCopter, it sends nothing but heartbeats until asked.
        self._ticks_between = {mavlink.MAVLINK_MSG_ID_HEARTBEAT: 10}
        self._streams = {
            mavlink.MAVLINK_MSG_ID_HEARTBEAT: self._heartbeat,
            mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: self._position,
            mavlink.MAVLINK_MSG_ID_SYS_STATUS: self._status,
        }

    def tick(self, snapshot: Snapshot) -> bytes:
        """The telemetry that is due."""
        return b"".join(
            self._streams[kind](snapshot).pack(self._mavlink)
            for kind, ticks in self._ticks_between.items()
            if (snapshot.tick + self._drone) % ticks == 0
        )

    def receive(self, data: bytes) -> bytes:
        """The answers to a companion's requests."""
        for message in self._mavlink.parse_buffer(data) or []:
            if (
                message.get_type() == "COMMAND_LONG"
                and message.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL
                and int(message.param1) in self._streams
            ):
                self._ticks_between[int(message.param1)] = max(
                    1, round(message.param2 / 1e6 / TICK_S)
                )
        return b""

    def _heartbeat(self, _: Snapshot) -> Any:
        armed = mavlink.MAV_MODE_FLAG_SAFETY_ARMED | mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        return self._mavlink.heartbeat_encode(
            mavlink.MAV_TYPE_QUADROTOR,
            mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA,
            armed,
            AUTO_MODE,
            mavlink.MAV_STATE_ACTIVE,
        )

    def _position(self, snapshot: Snapshot) -> Any:
        x, y, z, east, north, up = snapshot.measured[self._drone].tolist()
        latitude, longitude, altitude = self._frame.to_geodetic((x, y, z))
        values = [latitude * 1e7, longitude * 1e7, altitude * 1000, z * 1000]
        values += [north * 100, east * 100, -up * 100]
        return self._mavlink.global_position_int_encode(
            round(snapshot.tick * TICK_S * 1000),
            *(round(each) * self._has_gps for each in values),
            0,
        )

    def _status(self, snapshot: Snapshot) -> Any:
        used = snapshot.flight_energy_j[self._drone] / self._battery_j
        percent = max(0, round(100 * (1 - used)))
        return self._mavlink.sys_status_encode(0, 0, 0, 0, 16000, -1, percent, *[0] * 6)
