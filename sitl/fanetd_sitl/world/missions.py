"""Each drone's flight as a MAVLink mission, for an autopilot to serve or to fly."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import dist

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import MissionItem
from fanetd.core.motion.state import Vector
from fanetd_sitl.flights.content import MissionFile
from fanetd_sitl.scenarios import schema
from fanetd_sitl.world.frame import LocalFrame
from fanetd_sitl.world.motion import TICK_S, cruise_speed, plan_flight, planned_waypoints
from fanetd_sitl.world.traces import flight_from_file

# What fits in ArduCopter's storage.
MOST_WAYPOINTS = 650
# Cut corners make a flight get further than its speed suggests.
SPARE = 1.5
SAMPLE_EVERY_S = 5.0
LEAST_LEG_M = 5.0
LEAST_HEIGHT_M = 3.0


@dataclass(frozen=True)
class Mission:
    start: Vector
    """Where the flight begins, in the scenario's metres. Home is on the ground below it."""
    items: list[MissionItem]
    """Item 0 is home."""

    @property
    def home(self) -> Vector:
        """Latitude, longitude and altitude."""
        return self.items[0].latitude, self.items[0].longitude, self.items[0].altitude


def mission_for(scenario: schema.Scenario, seed: int, drone: int) -> Mission:
    """The user's own mission; or take off, then follow the planned motion to the scenario's end."""
    frame = LocalFrame(scenario.origin)
    if isinstance(scenario.motion, schema.Trace):
        own = flight_from_file(scenario.motion, scenario.origin, drone)
        if isinstance(own, MissionFile):
            return Mission(frame.from_geodetic(*own.origin), own.items)
    if (waypoints := planned_waypoints(scenario, seed, drone)) is not None:
        speed = cruise_speed(scenario, seed, drone)
        places = _as_far_as(waypoints, SPARE * speed * scenario.seconds)
    else:
        places, speed = _sample_flight(scenario, seed, drone)
    start = places[0]
    home = frame.to_geodetic((start[0], start[1], 0.0))

    def item(command: int, place: Vector) -> MissionItem:
        latitude, longitude, altitude = frame.to_geodetic(place)
        height = max(LEAST_HEIGHT_M, altitude - home[2])
        return MissionItem(command, latitude=latitude, longitude=longitude, altitude=height)

    items = [
        MissionItem(mavlink.MAV_CMD_NAV_WAYPOINT, mavlink.MAV_FRAME_GLOBAL, (0, 0, 0, 0), *home),
        item(mavlink.MAV_CMD_NAV_TAKEOFF, start),
        MissionItem(mavlink.MAV_CMD_DO_CHANGE_SPEED, params=(1, speed, -1, 0)),
        *(item(mavlink.MAV_CMD_NAV_WAYPOINT, place) for place in places[1:]),
        item(mavlink.MAV_CMD_NAV_LOITER_UNLIM, places[-1]),
    ]
    return Mission(start, items)


def _as_far_as(waypoints: Iterator[Vector], length: float) -> list[Vector]:
    places = [next(waypoints)]
    while length > 0 and len(places) < MOST_WAYPOINTS:
        places.append(next(waypoints))
        length -= dist(*places[-2:])
    return [*places, next(waypoints)]


def _sample_flight(scenario: schema.Scenario, seed: int, drone: int) -> tuple[list[Vector], float]:
    """Places along a flight that has no waypoints of its own, and its mean speed while moving."""
    samples = min(MOST_WAYPOINTS, int(scenario.seconds / SAMPLE_EVERY_S) + 2)
    ticks = round(SAMPLE_EVERY_S / TICK_S)
    places: list[Vector] = []
    for state in islice(plan_flight(scenario, seed, drone), 0, samples * ticks, ticks):
        place = state[0], state[1], state[2]
        if not places or dist(place, places[-1]) > LEAST_LEG_M:
            places.append(place)
    length = sum(map(dist, places, places[1:]))
    return places, max(1.0, length / SAMPLE_EVERY_S / max(1, len(places) - 1))
