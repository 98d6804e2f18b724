"""Asks for the messages that come too seldom, and never lowers a rate that someone else set."""

from dataclasses import dataclass
from math import inf
from typing import Any

from fanetd.autopilot.dialect import mavlink

# Each message wakes the daemon, so these are the lowest rates that predict well.
WANTED_HZ = {
    mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 2.5,
    mavlink.MAVLINK_MSG_ID_POSITION_TARGET_GLOBAL_INT: 1.25,
    mavlink.MAVLINK_MSG_ID_MISSION_CURRENT: 0.5,
    mavlink.MAVLINK_MSG_ID_SYS_STATUS: 0.25,
    mavlink.MAVLINK_MSG_ID_HOME_POSITION: 0.1,
}
HEALTH_HZ = 0.5
TOO_SLOW = 1.4
ANSWER_WITHIN_S = 1.0
FIRST_PATIENCE_S = 5.0
LAST_PATIENCE_S = 60.0


@dataclass(slots=True)
class _Stream:
    interval: float
    heard_at: float
    gap: float = 0.0
    asked_at: float = -inf
    patience: float = 0.0
    awaits_answer: bool = False


class Streams:
    """A silent message may still have a high rate, so it reads a rate before it sets one."""

    def __init__(self, is_ardupilot: bool, now: float) -> None:
        ekf, gps = mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT, mavlink.MAVLINK_MSG_ID_GPS_RAW_INT
        rates = WANTED_HZ | {ekf if is_ardupilot else gps: HEALTH_HZ}
        self._streams = {kind: _Stream(1 / hz, now) for kind, hz in rates.items()}
        self._tells_rates = False
        self._to_raise: list[int] = []

    def heard(self, kind: int, now: float) -> None:
        if stream := self._streams.get(kind):
            gap = min(now - stream.heard_at, 3 * stream.interval)
            stream.gap += (gap - stream.gap) / 8
            stream.heard_at = now

    def on_interval(self, message: Any) -> None:
        self._tells_rates = True
        stream = self._streams.get(message.message_id)
        if stream and stream.awaits_answer:
            stream.awaits_answer = False
            if not 0 < message.interval_us <= 1.05e6 * stream.interval:
                self._to_raise.append(message.message_id)

    def take_commands(self, now: float) -> list[tuple[int, int, float]]:
        """A command, a message id and an interval in microseconds, for each request due."""
        commands = []
        for kind, stream in self._streams.items():
            if stream.awaits_answer and now - stream.asked_at > ANSWER_WITHIN_S:
                stream.awaits_answer = False
                if not self._tells_rates and self._is_slow(stream, now):
                    self._to_raise.append(kind)
            elif now - stream.asked_at >= stream.patience and self._is_slow(stream, now):
                was_quiet = now - stream.asked_at > 2 * LAST_PATIENCE_S
                doubled = min(LAST_PATIENCE_S, 2 * stream.patience)
                stream.patience = FIRST_PATIENCE_S if was_quiet else doubled
                stream.asked_at, stream.awaits_answer = now, True
                commands.append((mavlink.MAV_CMD_GET_MESSAGE_INTERVAL, kind, 0.0))
        while self._to_raise:
            stream = self._streams[kind := self._to_raise.pop()]
            commands.append((mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, kind, 1e6 * stream.interval))
        return commands

    def _is_slow(self, stream: _Stream, now: float) -> bool:
        return max(stream.gap, now - stream.heard_at) > TOO_SLOW * stream.interval
