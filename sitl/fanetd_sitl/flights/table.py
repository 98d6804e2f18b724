"""CSV with named columns, in local metres or in latitude and longitude."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from fanetd.autopilot.items import is_on_earth
from fanetd_sitl.flights.content import BadFlight, Track, TrackFile, to_local

HEADER_WITHIN_LINES = 20
COMMENT = re.compile(r"#(?![A-Z][A-Z/0]+[!?]?$)")
# Times beyond this are readings of a clock, not seconds into the flight.
CLOCK_TIME_S = 1e6
SECONDS_PER_UNIT = {"ms": 1e-3, "us": 1e-6}

# The names of each column, without case, spaces or punctuation, best first.
NAMES = {
    "time": "times time t ts seconds timestamp timestamps datetime timems timebootms timeus",
    "node": "node nodeid drone droneid uav uavid vehicle sysid systemid id",
    "x": "xm x east eastm",
    "y": "ym y north northm",
    "z": "zm z up upm height heightm relativealt relativealtm relalt",
    "latitude": "lat latitude latdeg latitudedeg",
    "longitude": "lon lng long longitude londeg longitudedeg",
    "altitude": "altm alt altitude altitudem",
}


def read_table(lines: list[str]) -> TrackFile:
    first, delimiter, header = _find_header(lines)
    columns = _columns(header)
    is_local = columns.keys() >= {"x", "y"}
    height = next((each for each in ("z", "altitude") if each in columns), None)
    wanted = ["time", *(("x", "y") if is_local else ("latitude", "longitude")), height]
    places = [columns[each] for each in wanted if each]
    rows: dict[str, list[list[float]]] = defaultdict(list)
    decimal_comma = delimiter != "," and not any("." in line for line in lines[first + 1 :])
    for number, cells in _rows(lines, first, delimiter, header):
        row = [_number(cells[at], header[at], number, decimal_comma) for at in places]
        row += [0.0] * (height is None)
        if not is_local and not (is_on_earth(*row[1:]) and any(row[1:3])):
            raise BadFlight(f"line {number}: {row[1]}, {row[2]} is not a position in degrees")
        rows[_node(cells[columns["node"]], number) if "node" in columns else "0"].append(row)
    if not rows:
        raise BadFlight("it has no rows below its header")
    content = TrackFile({name: _in_order(name, rows[name]) for name in sorted(rows, key=_natural)})
    _to_seconds(content, _plain(header[columns["time"]]))
    if height is None:
        content.warnings.append("it has no z_m or alt_m column, so every height is 0")
    if not is_local:
        _to_metres(content, above_sea=height == "altitude")
    return content


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _columns(header: list[str]) -> dict[str, int]:
    plain, columns = [_plain(name) for name in header], {}
    for role, names in NAMES.items():
        if name := next((each for each in names.split() if each in plain), None):
            if plain.count(name) > 1:
                raise BadFlight(f"it has two columns named {header[plain.index(name)]}")
            columns[role] = plain.index(name)
    return columns


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        delimiter = max(",;\t|", key=line.count)
        delimiter = delimiter if delimiter in line else " "
        header = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
        roles = _columns(header).keys()
        if roles >= {"time", "x", "y"} or roles >= {"time", "latitude", "longitude"}:
            return index, delimiter, header
    raise BadFlight(
        "it is not a mission, a plan or an ns-2 file, and as CSV it needs a header with the "
        "columns time_s, node, x_m, y_m, z_m or time_s, node, lat, lon, alt_m"
    )


def _rows(
    lines: list[str], first: int, delimiter: str, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    named = max(index for index, name in enumerate(header, 1) if name.strip())
    reader = csv.reader(lines[first + 1 :], delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            number = first + 1 + reader.line_num
            # A spreadsheet's #VALUE! and #N/A are not comments.
            if not "".join(cells).strip() or cells == header or COMMENT.match(cells[0]):
                continue
            if len(cells) < named or "".join(cells[len(header) :]).strip():
                raise BadFlight(f"line {number} has {len(cells)} fields, and the header {named}")
            yield number, cells
    except csv.Error as error:
        raise BadFlight(f"line {first + 1 + reader.line_num}: {error}") from None


def _number(cell: str, column: str, number: int, decimal_comma: bool) -> float:
    try:
        try:
            value = float(cell.replace(",", ".") if decimal_comma else cell)
        except ValueError:
            if _plain(column) not in NAMES["time"].split():
                raise
            moment = datetime.fromisoformat(cell.strip())
            value = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if abs(value) < 1e17:
            return value
    except ValueError:
        pass
    raise BadFlight(
        f"line {number}: {column.strip()} is {cell[:40]!r}, not a number such as 1234.5"
    )


def _node(cell: str, number: int) -> str:
    if not cell.strip():
        raise BadFlight(f"line {number} names no node")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell.strip())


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
    if start * scale > 1e11:
        raise BadFlight("its times are too large for seconds: name the column time_ms or time_us")
    shift = start if start * scale > CLOCK_TIME_S or "boot" in column else 0.0
    for track in content.tracks.values():
        track[:, 0] = (track[:, 0] - shift) * scale


def _to_metres(content: TrackFile, above_sea: bool) -> None:
    """The origin is under the first node's first row, at the lowest altitude in the file."""
    tracks = list(content.tracks.values())
    ground = min(float(track[:, 3].min()) for track in tracks) if above_sea else 0.0
    origin = content.origin = float(tracks[0][0, 1]), float(tracks[0][0, 2]), ground
    content.tracks = {name: to_local(track, origin) for name, track in content.tracks.items()}
