"""Recognises a flight file and reads it. See docs/flight-files.md."""

import re
from pathlib import Path

from fanetd.autopilot.tlog import open_log
from fanetd.errors import UserError
from fanetd.files import read_text
from fanetd_sitl.flights.content import FURTHEST_M, BadFlight, MissionFile, TrackFile
from fanetd_sitl.flights.log import read_log
from fanetd_sitl.flights.ns2 import read_ns2
from fanetd_sitl.flights.plan import read_plan
from fanetd_sitl.flights.review import review
from fanetd_sitl.flights.table import read_table
from fanetd_sitl.flights.waypoints import read_waypoints

MAX_TEXT_BYTES = 100_000_000
RECOGNISED_WITHIN = 65_536


def read_flight(path: Path) -> MissionFile | TrackFile:
    try:
        content = _parse(path)
        if isinstance(content, MissionFile):
            return review(content)
        for name, track in content.tracks.items():
            if abs(track[:, 1:]).max() > FURTHEST_M:
                raise BadFlight(
                    f"node {name} goes further than {FURTHEST_M / 1000:,.0f} km from the origin"
                )
        return content
    except BadFlight as cause:
        raise UserError(f"{path}: {cause}") from None


def _parse(path: Path) -> MissionFile | TrackFile:
    suffix = path.suffix.lower()
    if suffix in (".tlog", ".bin"):
        return read_log(open_log(path))
    text = read_text(path, MAX_TEXT_BYTES)
    start = text[:RECOGNISED_WITHIN]
    if not start.strip():
        raise BadFlight("it is empty")
    if suffix == ".plan" or start.lstrip().startswith("{"):
        return read_plan(text)
    if suffix == ".waypoints" or re.search(r"QGC\s+WPL", start, re.IGNORECASE):
        return read_waypoints(text.splitlines())
    if "$node_(" in start:
        return read_ns2(text.splitlines())
    return read_table(text.splitlines())
