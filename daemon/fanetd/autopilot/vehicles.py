"""Picks this node's own vehicle among those that share a MAVLink stream."""

from math import inf
from typing import Any

from fanetd.autopilot.dialect import mavlink

FORGOTTEN_AFTER_S = 10.0
CALL_EVERY_S = 5.0
MOST_CALLS = 3
ROLL_CALL = mavlink.MAV_CMD_REQUEST_MESSAGE


class Vehicles:
    """Unless it is configured, ours is the first heard. When others are heard too, all are asked
    for a heartbeat: the others' answers come through ours or over a radio, so ours is first.
    """

    def __init__(self, configured: int | None) -> None:
        self.own = configured
        self._is_configured = configured is not None
        self._has_answered = False
        self._heard_at: dict[int, float] = {}
        self._calls = 0
        self._called_at = -inf

    def hear(self, message: Any, now: float) -> None:
        system = message.get_srcSystem()
        self._heard_at[system] = now
        self.own = self.own or system
        if (
            message.get_msgId() == mavlink.MAVLINK_MSG_ID_COMMAND_ACK
            and message.command == ROLL_CALL
            and message.target_component in (0, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
            and now - self._called_at < 1
            and not self._has_answered
        ):
            self.own, self._has_answered = system, True

    def take_roll_call(self, now: float) -> list[Any]:
        is_settled = self._is_configured or self._has_answered or len(self._heard_at) < 2
        if is_settled or self._calls >= MOST_CALLS or now - self._called_at < CALL_EVERY_S:
            return []
        self._calls, self._called_at = self._calls + 1, now
        wanted = mavlink.MAVLINK_MSG_ID_HEARTBEAT
        return [mavlink.MAVLink_command_long_message(0, 1, ROLL_CALL, 0, wanted, *[0] * 6)]

    def warning(self, now: float) -> str | None:
        heard = sorted(each for each, at in self._heard_at.items() if now - at < FORGOTTEN_AFTER_S)
        systems = ", ".join(map(str, heard))
        if heard and self.own not in heard:
            return f"system {self.own} is silent, but these are heard: {systems}; check `system_id`"
        if len(heard) > 1 and not self._is_configured:
            return f"systems {systems} share the link; following {self.own}: set `system_id`"
        return None
