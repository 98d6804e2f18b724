"""Mission Planner's .waypoints and .txt files (QGC WPL 110)."""

import re

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import MAX_ITEMS, MissionItem, item_of
from fanetd_sitl.flights.content import BadFlight, MissionFile
from fanetd_sitl.flights.review import NO_HOME, insert_item

HEADER = re.compile(r"\W*QGC\s+WPL\s+(\d+)", re.IGNORECASE)


def read_waypoints(lines: list[str]) -> MissionFile:
    first = next((index for index, line in enumerate(lines) if HEADER.match(line)), None)
    if first is None:
        raise BadFlight("it lacks the line `QGC WPL 110` that begins a mission file")
    if not re.search(r"\b1[12]0\b", lines[first]):
        raise BadFlight(f"`{lines[first].strip()}` is not a known version: use QGC WPL 110")
    items: list[MissionItem] = []
    for number, line in enumerate(lines[first + 1 :], first + 2):
        if not (fields := _split(line.partition("#")[0])):
            continue
        seq, item = _read_row(fields, number)
        if not items and seq == 1:
            items.append(NO_HOME)
        if seq != len(items):
            raise BadFlight(f"line {number} is item {seq}, but item {len(items)} is due")
        if seq >= MAX_ITEMS:
            raise BadFlight(f"it has more than the limit of {MAX_ITEMS:,} items")
        items.append(item)
    # Missions for PX4 have no row for home.
    if items and items[0].command not in (0, mavlink.MAV_CMD_NAV_WAYPOINT):
        items = insert_item(items, 0, NO_HOME)
    return MissionFile(items)


def _split(line: str) -> list[str]:
    """A comma is the decimal mark where something else separates the fields."""
    fields = re.findall(r'[^\s;"]+', line)
    if len(fields) > 10 and not any(each.endswith(",") for each in fields):
        return [each.replace(",", ".") for each in fields]
    return re.findall(r'[^\s;",]+', line)


def _read_row(fields: list[str], number: int) -> tuple[int, MissionItem]:
    if len(fields) not in (11, 12):
        raise BadFlight(f"line {number} has {len(fields)} fields instead of 12")
    try:
        seq, _, frame, command, *numbers = map(float, fields[:11])
        return int(seq), item_of(int(command), int(frame), numbers)
    except (ValueError, OverflowError) as error:
        raise BadFlight(f"line {number}: {error}") from None
