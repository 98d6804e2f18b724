"""Checks that a mission can be flown, and names whatever in it will not show in the flight."""

from itertools import islice
from math import dist, inf

from msgspec.structs import replace

from fanetd.autopilot import mission
from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import ABOVE_SEA, ABOVE_TERRAIN, MissionItem, is_on_earth
from fanetd.core.motion.geodesy import to_ecef
from fanetd_sitl.flights.content import FURTHEST_M, BadFlight, MissionFile

NO_HOME = MissionItem(mavlink.MAV_CMD_NAV_WAYPOINT, mavlink.MAV_FRAME_GLOBAL)
_STEERING = (
    *mission.JUMPS,
    mavlink.MAV_CMD_JUMP_TAG,
    mavlink.MAV_CMD_DO_CHANGE_SPEED,
    mavlink.MAV_CMD_DO_SET_HOME,
)


def insert_item(items: list[MissionItem], seq: int, new: MissionItem) -> list[MissionItem]:
    """Jumps keep their targets."""
    renumbered = [
        replace(item, params=(item.params[0] + 1, *item.params[1:]))
        if item.command == mavlink.MAV_CMD_DO_JUMP and item.params[0] >= seq
        else item
        for item in items
    ]
    return [*renumbered[:seq], new, *renumbered[seq:]]


def review(content: MissionFile) -> MissionFile:
    items, warnings = content.items, content.warnings
    moving = [seq for seq, item in enumerate(items) if seq and mission.moves_aircraft(item)]
    if not moving:
        raise BadFlight("it has no item that moves the aircraft")
    _settle_home(content, moving)
    flown = _fly_once(content)
    if unreached := sorted(set(moving) - flown):
        warnings.append(f"these items are never reached: {', '.join(map(str, unreached))}")
    idle = [item for item in items[1:] if not mission.moves_aircraft(item)]
    if names := sorted({item.name for item in idle if item.command not in _STEERING}):
        warnings.append(f"these commands do not change the path: {', '.join(names)}")
    if any(items[seq].frame in ABOVE_TERRAIN for seq in moving):
        warnings.append("heights above terrain are taken as heights above home")
    return content


def _settle_home(content: MissionFile, moving: list[int]) -> None:
    items = content.items
    home, altitude = items[0], items[0].altitude if items[0].frame in ABOVE_SEA else 0.0
    if not home.has_place:
        seq = next((seq for seq in moving if items[seq].has_place), None)
        if seq is None:
            raise BadFlight("neither its home nor any waypoint has a latitude and longitude")
        home = items[seq]
        content.warnings.append(
            f"it has no home: starting under item {seq}, {altitude:g} m above sea level"
        )
    items[0] = replace(NO_HOME, latitude=home.latitude, longitude=home.longitude, altitude=altitude)
    if not is_on_earth(*content.origin):
        raise BadFlight("its home has a latitude, longitude or altitude out of range")


def _fly_once(content: MissionFile) -> set[int]:
    """The items that are reached. A counted jump is taken once, which shows as much."""
    items = [
        replace(item, params=(item.params[0], min(1.0, item.params[1]), 0.0, 0.0))
        if item.command in mission.JUMPS
        else item
        for item in content.items
    ]
    home, flown = to_ecef(*content.origin), set()
    steps = mission.walk(items, mission.Progress(1, content.origin, content.origin))
    try:
        for step in islice(steps, 10 * len(items)):
            seq, last = step.start.seq, step.waypoints[-1]
            flown.add(seq)
            if dist(last.position, home) > FURTHEST_M:
                raise BadFlight(f"item {seq} is over {FURTHEST_M / 1000:,.0f} km from home")
            if last.hold == inf and step.command != mission.RETURN:
                content.warnings.append(f"item {seq} ({items[seq].name}) stays there for ever")
            for jump, taken in step.start.jumps_taken.items():
                if taken > 1:
                    content.warnings.append(f"item {jump} ({items[jump].name}) is an endless jump")
                    content.is_endless = True
                    return flown
    except mission.Unflyable as cause:
        raise BadFlight(str(cause)) from None
    return flown
