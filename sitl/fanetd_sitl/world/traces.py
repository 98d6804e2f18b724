"""Gives each drone of a scenario its flight from a file, cloning flights where there are few."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import MissionItem
from fanetd.autopilot.mission import LAND, moves_aircraft
from fanetd.core.motion.state import Vector
from fanetd_sitl.flights.content import MissionFile, Track, TrackFile
from fanetd_sitl.flights.read import read_flight
from fanetd_sitl.flights.review import insert_item
from fanetd_sitl.scenarios.schema import Trace
from fanetd_sitl.world.frame import LocalFrame


def flight_file(path: Path) -> MissionFile | TrackFile:
    """Read once for all the drones that share it."""
    status = path.stat() if path.exists() else None
    return _read_version(path, status and (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=2)
def _read_version(path: Path, _: object) -> MissionFile | TrackFile:
    return read_flight(path)


def count_flights(content: MissionFile | TrackFile) -> int:
    return len(content.tracks) if isinstance(content, TrackFile) else 1


def flight_from_file(motion: Trace, origin: Vector, drone: int) -> MissionFile | Track:
    """Of a file's n flights, drone i flies number i % n, shifted i // n times."""
    content = flight_file(Path(motion.file))
    copy, flight = divmod(drone, count_flights(content))
    offset, delay = np.multiply(copy, motion.offset_m), copy * motion.delay_s
    if isinstance(content, MissionFile):
        items = _shift_mission(content, (offset[0], offset[1], offset[2]), delay)
        return MissionFile(items, motion.speed or content.speed)
    track = list(content.tracks.values())[flight].copy()
    if content.origin and content.origin != origin:
        source, frame = LocalFrame(content.origin), LocalFrame(origin)
        track[:, 1:] = (track[:, 1:] @ source.axes + source.origin - frame.origin) @ frame.axes.T
    track += (delay, *offset)
    return track


def _shift_mission(content: MissionFile, offset: Vector, delay: float) -> list[MissionItem]:
    """Home and landings stay on the ground."""
    frame = LocalFrame(content.origin)
    latitude, longitude, _ = frame.to_geodetic((offset[0], offset[1], 0.0))
    north, east = latitude - content.origin[0], longitude - content.origin[1]
    items = []
    for seq, item in enumerate(content.items):
        is_placed = moves_aircraft(item) or item.command == mavlink.MAV_CMD_DO_SET_HOME
        if is_placed and item.has_place and any(offset[:2]):
            wrapped = (item.longitude + east + 180) % 360 - 180
            item = replace(item, latitude=item.latitude + north, longitude=wrapped)
        if seq and moves_aircraft(item) and item.altitude and item.command not in LAND:
            item = replace(item, altitude=item.altitude + float(offset[2]))
        items.append(item)
    wait = MissionItem(mavlink.MAV_CMD_NAV_DELAY, mavlink.MAV_FRAME_MISSION, (delay, 0, 0, 0))
    return insert_item(items, 1, wait) if delay else items
