"""Turns an autopilot's messages into fixes, and asks for the messages that it needs.

fanetd never flies the aircraft. It speaks as component 191 of the vehicle's own system: posing
as a ground station would mask the link-loss failsafe.
"""

from math import inf
from typing import Any

from pymavlink.dialects.v20 import common as mavlink

from fanetd.core.motion.geodesy import enu_to_ecef, to_ecef
from fanetd.core.motion.state import Fix
from fanetd.core.motion.tracker import Tracker

REPORT_LIFE_S = 5.0
ASK_EVERY_S = 5.0
WANTED_HZ = {
    mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 5.0,
    mavlink.MAVLINK_MSG_ID_SYS_STATUS: 0.5,
}


class Telemetry:
    def __init__(self, tracker: Tracker, system_id: int | None) -> None:
        self.tracker = tracker
        self.system_id = system_id
        self.battery: float | None = None
        self._mavlink = mavlink.MAVLink(None, srcComponent=mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._mavlink.robust_parsing = True
        self._heard_at: dict[int, float] = {}
        self._asked_at = -inf

    def receive(self, data: bytes, now: float) -> None:
        for message in self._mavlink.parse_buffer(data) or []:
            if message.get_srcComponent() != mavlink.MAV_COMP_ID_AUTOPILOT1:
                continue
            self.system_id = self.system_id or message.get_srcSystem()
            if message.get_srcSystem() == self.system_id:
                self._handle(message, now)

    def _handle(self, message: Any, now: float) -> None:
        kind = message.get_msgId()
        self._heard_at[kind] = now
        if kind == mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT and (message.lat or message.lon):
            latitude, longitude = message.lat / 1e7, message.lon / 1e7
            velocity = message.vy / 100, message.vx / 100, -message.vz / 100
            position = to_ecef(latitude, longitude, message.alt / 1000)
            self.tracker.observe(Fix(now, position, enu_to_ecef(velocity, latitude, longitude)))
        elif kind == mavlink.MAVLINK_MSG_ID_SYS_STATUS:
            known = message.battery_remaining >= 0
            self.battery = message.battery_remaining / 100 if known else None

    def take_requests(self, now: float) -> bytes:
        """What to send to the autopilot now. Call it after `receive`, and once a second."""
        if self.system_id is None or now - self._asked_at < ASK_EVERY_S:
            return b""
        self._asked_at = now
        self._mavlink.srcSystem = self.system_id
        return b"".join(
            mavlink.MAVLink_command_long_message(
                self.system_id, 1, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, 0, kind, 1e6 / hz, *[0] * 5
            ).pack(self._mavlink)
            for kind, hz in WANTED_HZ.items()
            if now - self._heard_at.get(kind, -inf) > REPORT_LIFE_S
        )

    def describe(self, now: float) -> dict[str, Any]:
        """For `fanetd status`."""
        silence = now - max(self._heard_at.values(), default=-inf)
        return {
            "connected": silence < REPORT_LIFE_S,
            "system_id": self.system_id,
            "battery": self.battery,
        }
