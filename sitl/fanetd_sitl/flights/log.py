"""The flights in a telemetry log, from the positions that the daemon would believe."""

from collections import defaultdict

import numpy as np

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.position import PositionJudge
from fanetd.autopilot.telemetry import is_from_an_autopilot
from fanetd.autopilot.tlog import Tlog
from fanetd.core.motion.state import Vector
from fanetd_sitl.flights.content import BadFlight, Track, TrackFile, to_local

GAP_S = 3.0
_JUDGED_BY = (
    mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT,
    mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT,
    mavlink.MAVLINK_MSG_ID_GPS_RAW_INT,
)


def read_log(log: Tlog) -> TrackFile:
    judges: dict[int, PositionJudge] = defaultdict(PositionJudge)
    rows: dict[int, list[tuple[float, float, float, float]]] = defaultdict(list)
    origin: Vector | None = None
    for now, message in log.messages(_JUDGED_BY):
        if not is_from_an_autopilot(message):
            continue
        judge = judges[system := message.get_srcSystem()]
        if message.get_type() == "EKF_STATUS_REPORT":
            judge.on_ekf_status(message, now)
        elif message.get_type() == "GPS_RAW_INT":
            judge.on_gps(message, now)
        elif (fix := judge.on_position(message, now)) and judge.last:
            place = judge.last.place
            origin = origin or (*place[:2], place[2] - message.relative_alt / 1000)
            rows[system].append((fix.time, *place))
    if origin is None:
        causes = [f"system {system}: {judge.doubt}" for system, judge in judges.items()]
        raise BadFlight("; ".join(["it holds no usable GLOBAL_POSITION_INT", *causes]))
    start = min(min(each)[0] for each in rows.values())
    tracks = {
        str(system): to_local(np.array(sorted(rows[system])) - (start, 0, 0, 0), origin)
        for system in sorted(rows)
    }
    lost = [f"system {each} never has a usable position" for each in judges if each not in rows]
    return TrackFile(tracks, origin, log.warnings() + lost + _gaps(tracks))


def _gaps(tracks: dict[str, Track]) -> list[str]:
    gaps = {name: np.diff(track[:, 0]) for name, track in tracks.items()}
    return [
        f"system {name} has no usable position for {steps[steps > GAP_S].sum():.0f} s in all, "
        "which straight lines bridge"
        for name, steps in gaps.items()
        if (steps > GAP_S).any()
    ]
