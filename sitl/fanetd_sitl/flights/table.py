"""CSV with a column of times, and named columns in local metres or in degrees."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from unicodedata import normalize

import numpy as np

from fanetd.core.motion.state import MAX_SPEED
from fanetd.tables import PLACE_NAMES, BadTable, NoHeader, Table, plain
from fanetd_sitl.flights.content import BadFlight, Track, TrackFile, to_local
from fanetd_sitl.scenarios.schema import MAX_SECONDS

# Times beyond this are readings of a clock, not seconds into the flight.
CLOCK_TIME_S = 1e6
SECONDS_PER_UNIT = {"ms": 1e-3, "us": 1e-6}
TIME_NAMES = (
    "times time t ts seconds timestamp timestamps datetime "
    "timems timebootms timestampms timeus timestampus"
)


def read_table(lines: list[str]) -> TrackFile:
    rows: dict[str, list[list[float]]] = defaultdict(list)
    try:
        table = Table(lines, PLACE_NAMES | {"time": TIME_NAMES}, "time")
        for line, cells in table.rows():
            row = [_time(table, line, cells), *table.place(line, cells)]
            rows[table.node(line, cells) or "0"].append(row)
    except NoHeader:
        raise BadFlight(
            "it is not a mission, a plan or an ns-2 file, and as CSV it needs a header with the "
            "columns time_s, node, x_m, y_m, z_m or time_s, node, lat, lon, alt_m"
        ) from None
    except BadTable as cause:
        raise BadFlight(str(cause)) from None
    _check_names(list(rows))
    tracks = {name: _in_order(name, rows[name]) for name in sorted(rows, key=_natural)}
    content = TrackFile(tracks, warnings=table.warnings)
    _to_seconds(content, plain(table.header[table.columns["time"]]))
    if not table.is_local:
        _to_metres(content, above_sea=table.height == "altitude")
    _check_speeds(content)
    return content


def _time(table: Table, line: int, cells: list[str]) -> float:
    try:
        return table.number("time", line, cells)
    except BadTable as cause:
        try:
            moment = datetime.fromisoformat(cells[table.columns["time"]].strip())
        except ValueError:
            raise BadTable(f"{cause} or a date such as 2026-05-13T12:00:00") from None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _check_names(names: list[str]) -> None:
    """A name typed in two ways would split one drone into two."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(normalize("NFKC", name).casefold(), name)) != name:
            raise BadFlight(f"it names both {other!r} and {name!r}: spell each node one way")


def _check_speeds(content: TrackFile) -> None:
    """Catches times in days, as a spreadsheet saves dates, and places in millimetres."""
    for name, track in content.tracks.items():
        metres = np.linalg.norm(np.diff(track[:, 1:], axis=0), axis=1).sum()
        if metres > MAX_SPEED * (seconds := track[-1, 0] - track[0, 0]):
            raise BadFlight(
                f"node {name} averages {metres / seconds:,.0f} m/s, over the limit of "
                f"{MAX_SPEED:g}: times must be seconds or ISO 8601 dates, and places metres"
            )


def _natural(name: str) -> list[str]:
    """Node 10 comes after node 9."""
    return [part.zfill(20) for part in re.split(r"(\d+)", name)]


def _in_order(name: str, rows: list[list[float]]) -> Track:
    track = np.unique(np.array(rows), axis=0)
    if len(twice := track[1:][np.diff(track[:, 0]) == 0]):
        raise BadFlight(
            f"node {name} is in two places at time {twice[0, 0]:g}: "
            "the file needs a `node` column, or finer times"
        )
    return track


def _to_seconds(content: TrackFile, column: str) -> None:
    scale = SECONDS_PER_UNIT.get(column[-2:], 1.0)
    start = min(track[0, 0] for track in content.tracks.values())
    end = max(track[-1, 0] for track in content.tracks.values())
    if start * scale > 1e11 or (end - start) * scale > MAX_SECONDS:
        raise BadFlight(
            "its times are too large, or span over a week: "
            "if they are not in seconds, name the column time_ms or time_us"
        )
    shift = start if start < 0 or start * scale > CLOCK_TIME_S or "boot" in column else 0.0
    for track in content.tracks.values():
        track[:, 0] = (track[:, 0] - shift) * scale


def _to_metres(content: TrackFile, above_sea: bool) -> None:
    """The origin is under the first node's first row, at the lowest altitude in the file."""
    tracks = list(content.tracks.values())
    ground = min(float(track[:, 3].min()) for track in tracks) if above_sea else 0.0
    origin = content.origin = float(tracks[0][0, 1]), float(tracks[0][0, 2]), ground
    content.tracks = {name: to_local(track, origin) for name, track in content.tracks.items()}
