"""Decides whether to believe the position that an autopilot reports."""

from math import dist, hypot, inf
from typing import Any

from msgspec import Struct

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import is_on_earth
from fanetd.core.motion.geodesy import enu_to_ecef, to_ecef
from fanetd.core.motion.state import Fix, Vector

REPORT_LIFE_S = 12.0
FROZEN_AFTER_M = 5.0
DEAD_RECKONING_S = 7.0
MOST_DELAY_S = 0.5
CLOCK_DRIFT = 0.01
REORDERED_WITHIN_S = 0.5
JUMP_M = 30.0
TWINS_REMEMBERED_S = 10.0


class Report(Struct, frozen=True):
    """A position by the autopilot's own clock."""

    uptime: float
    heard_at: float
    place: Vector
    position: Vector
    speed: float

    def leads_to(self, later: "Report") -> bool:
        flown_s = later.uptime - self.uptime
        if not -REORDERED_WITHIN_S < flown_s < 2 + 20 * (later.heard_at - self.heard_at):
            return False
        reach = JUMP_M + (max(self.speed, later.speed) + 5) * abs(flown_s)
        return dist(self.position, later.position) < reach


class PositionJudge:
    def __init__(self) -> None:
        self.doubt: str | None = "no position has arrived"
        """Why the position is not believed."""
        self.reboots = 0
        self.last: Report | None = None
        self.ekf_heard_at = -inf
        self._ekf_has_position = True
        self._gps_lost_at = inf
        self._interrupted: Report | None = None
        self._twins: tuple[Report, Report] | None = None
        self._moved_at = 0.0
        self._clock_offset = inf

    def on_ekf_status(self, message: Any, now: float) -> None:
        self.ekf_heard_at = now
        self._ekf_has_position = bool(message.flags & mavlink.EKF_POS_HORIZ_ABS)

    def on_gps(self, message: Any, now: float) -> None:
        has_fix = message.fix_type >= mavlink.GPS_FIX_TYPE_3D_FIX
        self._gps_lost_at = inf if has_fix else min(self._gps_lost_at, now)

    def on_position(self, message: Any, now: float) -> Fix | None:
        """The fix, if it is new and believable."""
        place = message.lat / 1e7, message.lon / 1e7, message.alt / 1000
        if not is_on_earth(*place):
            self.doubt = "the position is not on the earth"
            return None
        velocity = message.vy / 100, message.vx / 100, -message.vz / 100
        position = to_ecef(*place)
        report = Report(message.time_boot_ms / 1000, now, place, position, hypot(*velocity))
        last = self.last
        if last and not last.leads_to(report):
            self._on_break(last, report)
        elif last and report.uptime and report.uptime <= last.uptime:
            return None
        if last is None or last.place[:2] != place[:2] or hypot(*velocity[:2]) < 1:
            self._moved_at = now
        self.last = report
        self.doubt = self._find_doubt(report, last)
        if self.doubt:
            return None
        return Fix(self._measured_at(report), position, enu_to_ecef(velocity, *place[:2]))

    def twins(self, now: float) -> str | None:
        if self._twins is None or now - self._twins[1].heard_at > TWINS_REMEMBERED_S:
            return None
        return " and ".join(
            f"one at {each.place[0]:.5f}, {each.place[1]:.5f} (up {each.uptime:.0f} s)"
            for each in sorted(self._twins, key=lambda each: each.place)
        )

    def _on_break(self, last: Report, report: Report) -> None:
        """A reboot or a jump breaks the sequence once. Two vehicles break it to and fro."""
        earlier, self._interrupted, self._clock_offset = self._interrupted, last, inf
        if earlier and report.heard_at - earlier.heard_at < 3 and earlier.leads_to(report):
            self._twins = last, report
        elif report.uptime < last.uptime and not self.twins(report.heard_at):
            self.reboots += 1

    def _find_doubt(self, report: Report, last: Report | None) -> str | None:
        now = report.heard_at
        if report.place[:2] == (0, 0):
            return "the autopilot has no fix"
        if self.twins(now):
            return "two vehicles have this system id"
        if now - self.ekf_heard_at < REPORT_LIFE_S:
            if not self._ekf_has_position:
                return "the autopilot's EKF has no absolute position"
        elif (
            now - self._gps_lost_at > DEAD_RECKONING_S
            and last
            and last.place[:2] == report.place[:2]
        ):
            return "the position has not changed since GPS was lost"
        if (now - self._moved_at) * report.speed > FROZEN_AFTER_M and now - self._moved_at > 1:
            return "the position is frozen"
        return None

    def _measured_at(self, report: Report) -> float:
        """On our clock. The quickest delivery so far gives the offset; the rest was queueing."""
        offset = report.heard_at - report.uptime
        self._clock_offset = max(
            min(self._clock_offset + CLOCK_DRIFT / 5, offset), offset - MOST_DELAY_S
        )
        return report.uptime + self._clock_offset if report.uptime else report.heard_at
