"""How drones fly. Positions are metres east, north and up of the scenario's origin."""

from collections.abc import Iterator
from itertools import count, cycle, repeat
from math import atan2, cos, dist, exp, hypot, nan, pi, sin, sqrt
from random import Random

import numpy as np
from msgspec import structs

from fanetd.core.motion.state import Vector
from fanetd_sitl.flights.content import MissionFile, Track
from fanetd_sitl.scenarios import schema
from fanetd_sitl.world.airframe import NO_TARGET, TICK_S, Airframe, State, fly_mission
from fanetd_sitl.world.frame import LocalFrame
from fanetd_sitl.world.planes import planes_of
from fanetd_sitl.world.seeds import scalar_stream
from fanetd_sitl.world.traces import flight_from_file

__all__ = ["NO_TARGET", "TICK_S", "Flight", "State", "plan_flight", "plan_flights", "stand"]

Flight = Iterator[State]
"""A state a tick, without end."""


def plan_flights(scenario: schema.Scenario, seed: int) -> list[Flight]:
    """One flight per node, ground nodes included."""
    flights = [plan_flight(scenario, seed, drone) for drone in range(scenario.drones)]
    return flights + [stand(position) for position in scenario.ground]


def plan_flight(scenario: schema.Scenario, seed: int, drone: int) -> Flight:
    motion = scenario.motion
    if isinstance(motion, schema.Fixed):
        return stand(motion.positions[drone])
    if isinstance(motion, schema.Trace):
        flight = flight_from_file(motion, scenario.origin, drone)
        if isinstance(flight, MissionFile):
            return _then_stand(
                fly_mission(flight, LocalFrame(scenario.origin), motion.acceleration)
            )
        return follow(flight)
    return _flown(motion, scenario, seed, drone)


def _flown(motion: schema.Flown, scenario: schema.Scenario, seed: int, drone: int) -> Flight:
    area, rng = scenario.area_m, scalar_stream(seed, f"flight {drone}")
    match motion:
        case schema.GaussMarkov():
            return _gauss_markov(motion, area, rng)
        case schema.Groups():
            return _group_member(*_group(motion, area, seed, drone % motion.groups), rng)
        case schema.Orbits():
            return _orbit(motion, area, rng)
        case schema.Curves():
            return _curves(motion, area, rng)
    waypoints = planned_waypoints(scenario, seed, drone)
    assert waypoints
    return _visit(waypoints, structs.replace(motion, speed=cruise_speed(scenario, seed, drone)))


def cruise_speed(scenario: schema.Scenario, seed: int, drone: int) -> float:
    assert isinstance(scenario.motion, schema.Flown)
    if planes := planes_of(scenario):
        return scalar_stream(seed, f"speed {drone}").uniform(*planes[drone].speed)
    return scenario.motion.speed


def planned_waypoints(scenario: schema.Scenario, seed: int, drone: int) -> Iterator[Vector] | None:
    """The start and the waypoints, for the kinds of motion that have them."""
    motion, rng = scenario.motion, scalar_stream(seed, f"flight {drone}")
    if isinstance(motion, schema.Survey):
        return _lanes(motion, scenario.area_m, drone, scenario.drones, rng)
    if planes := planes_of(scenario):
        low, high = planes[drone].height_m
        layer = scenario.area_m[0], scenario.area_m[1], high - low
        return ((x, y, low + z) for x, y, z in _random_points(layer, rng))
    return _random_points(scenario.area_m, rng) if isinstance(motion, schema.Waypoints) else None


def stand(position: Vector) -> Flight:
    return repeat((*position, 0.0, 0.0, 0.0, *NO_TARGET))


def _then_stand(flight: Iterator[State]) -> Flight:
    for state in flight:
        yield state
    yield from stand(state[:3])


def follow(track: Track) -> Flight:
    """Straight lines between a track's rows. Before the first and after the last, it hovers."""
    batch = 200
    known_times, *axes = np.ascontiguousarray(track.T)  # or each batch would copy them all
    for first in count(0, batch):
        times = np.arange(first, first + batch + 1) * TICK_S
        places = np.stack([np.interp(times, known_times, axis) for axis in axes], axis=1)
        states = np.hstack(
            [places[:-1], np.diff(places, axis=0) / TICK_S, np.full((batch, 3), nan)]
        )
        yield from states.tolist()


def _random_points(area: Vector, rng: Random) -> Iterator[Vector]:
    while True:
        yield rng.uniform(0, area[0]), rng.uniform(0, area[1]), rng.uniform(0, area[2])


def _inner_points(area: Vector, margin: float, rng: Random) -> Iterator[Vector]:
    """At least `margin` from the sides, where the area is wide enough."""
    east, north = min(margin, 0.45 * area[0]), min(margin, 0.45 * area[1])
    for x, y, z in _random_points((area[0] - 2 * east, area[1] - 2 * north, area[2]), rng):
        yield x + east, y + north, z


def _visit(waypoints: Iterator[Vector], motion: schema.Flown) -> Flight:
    """Cruise from one waypoint to the next, turning early enough not to overshoot."""
    airframe = Airframe(next(waypoints), motion.acceleration)
    turn_at = max(motion.speed**2 / (2 * motion.acceleration), motion.speed * TICK_S)
    for target in waypoints:
        while True:
            dx, dy, dz = target[0] - airframe.x, target[1] - airframe.y, target[2] - airframe.z
            remaining = hypot(dx, dy, dz) + 1e-9
            scale = motion.speed / remaining
            yield airframe.steer(dx * scale, dy * scale, dz * scale, target)
            if remaining < turn_at:
                break


def _lanes(
    motion: schema.Survey, area: Vector, drone: int, drones: int, rng: Random
) -> Iterator[Vector]:
    """Each drone mows its own strip of the area, to and fro, at its own height."""
    width, height = area[0] / drones, rng.uniform(0.2, 0.6) * area[2]
    lanes = max(1, int(width / motion.lane_spacing_m))
    corners = [
        (drone * width + (lane + 0.5) * width / lanes, y, height)
        for lane in range(lanes)
        for y in ((0.0, area[1]) if (lane + drone) % 2 else (area[1], 0.0))
    ]
    (x, from_y, _), (_, to_y, _) = corners[:2]
    yield x, rng.uniform(from_y, to_y), height
    yield from cycle(corners[1:] + corners[-2::-1])


def _towards_middle(airframe: Airframe, area: Vector, margin: float) -> float | None:
    """The heading back into the area, if the airframe is near or past its edge."""
    offset_x, offset_y = area[0] / 2 - airframe.x, area[1] / 2 - airframe.y
    if abs(offset_x) > area[0] / 2 - margin or abs(offset_y) > area[1] / 2 - margin:
        return atan2(offset_y, offset_x)
    return None


def _turn_between(heading: float, wanted: float) -> float:
    return (wanted - heading + pi) % (2 * pi) - pi


def _gauss_markov(motion: schema.GaussMarkov, area: Vector, rng: Random) -> Flight:
    airframe = Airframe(next(_random_points(area, rng)), motion.acceleration)
    keep = exp(-TICK_S / motion.memory_s)
    noise = sqrt(1 - keep**2)
    mean_heading = heading = rng.uniform(-pi, pi)
    speed, climb = motion.speed, 0.0
    while True:
        if (back := _towards_middle(airframe, area, 0.1 * min(area[:2]))) is not None:
            mean_heading = back
            heading += _turn_between(heading, back) * TICK_S
        heading += (1 - keep) * _turn_between(heading, mean_heading) + noise * rng.gauss(0, 0.8)
        speed += (1 - keep) * (motion.speed - speed) + noise * rng.gauss(0, 0.2 * motion.speed)
        climb = keep * climb + noise * rng.gauss(0, 0.15 * motion.speed)
        if not 0.1 < airframe.z / area[2] < 0.9:
            climb = abs(climb) if airframe.z < area[2] / 2 else -abs(climb)
        yield airframe.steer(speed * cos(heading), speed * sin(heading), climb)


def _group(
    motion: schema.Groups, area: Vector, seed: int, group: int
) -> tuple[schema.Groups, Flight]:
    """One group's own speed and radius, evenly spaced over their spreads, and its leader."""
    place = 2 * group / (motion.groups - 1) - 1 if motion.groups > 1 else 0.0
    own = structs.replace(
        motion,
        speed=motion.speed * (1 + place * motion.speed_spread),
        radius_m=motion.radius_m * (1 + place * motion.radius_spread),
    )
    rng = scalar_stream(seed, f"group {group}")
    if motion.path == "waypoints":
        return own, _visit(_inner_points(area, own.radius_m, rng), own)
    if motion.path == "shuttle":
        x, y, z = min(own.radius_m, 0.45 * area[0]), area[1] / 2, area[2] / 2
        return own, _visit(cycle([(x, y, z), (area[0] - x, y, z)]), own)
    wander = schema.GaussMarkov(speed=own.speed, acceleration=own.acceleration)
    return own, _gauss_markov(wander, area, rng)


def _group_member(motion: schema.Groups, leader: Flight, rng: Random) -> Flight:
    """Keep station on an unseen leader, at an offset that is drawn anew now and then."""
    airframe = None
    for tick, (x, y, z, vx, vy, vz, *_) in enumerate(leader):
        if tick % 200 == 0:
            angle, reach = rng.uniform(-pi, pi), motion.radius_m * sqrt(rng.random())
            offset = reach * cos(angle), reach * sin(angle), rng.uniform(0, 0.1)
        place = x + offset[0], y + offset[1], z * (1 - offset[2])
        airframe = airframe or Airframe(place, motion.acceleration)
        pull = min(0.5, 0.3 * motion.speed / (dist(place, airframe.position) + 1e-9))
        yield airframe.steer(
            vx + pull * (place[0] - airframe.x),
            vy + pull * (place[1] - airframe.y),
            vz + pull * (place[2] - airframe.z),
        )


def _orbit(motion: schema.Orbits, area: Vector, rng: Random) -> Flight:
    """A fixed-wing loiter, as wide as the acceleration limit needs."""
    radius = max(motion.radius_m * rng.uniform(0.7, 1.3), motion.speed**2 / motion.acceleration)
    x, y, z = next(_inner_points(area, radius, rng))
    speed = rng.choice((-1, 1)) * motion.speed
    for angle in count(rng.uniform(-pi, pi), speed / radius * TICK_S):
        east, north = cos(angle), sin(angle)
        yield (
            x + radius * east,
            y + radius * north,
            z,
            -speed * north,
            speed * east,
            0.0,
            *NO_TARGET,
        )


def _curves(motion: schema.Curves, area: Vector, rng: Random) -> Flight:
    """Arcs of changing radius, as a pilot or a tracking mode flies them."""
    airframe = Airframe(next(_random_points(area, rng)), motion.acceleration)
    tightest = motion.acceleration / motion.speed
    heading = rng.uniform(-pi, pi)
    while True:
        turn, height = tightest * rng.uniform(-0.7, 0.7), rng.uniform(0, area[2])
        for _ in range(rng.randrange(30, 120)):
            back = _towards_middle(airframe, area, 0.0)
            rate = turn if back is None else _turn_between(heading, back)
            heading += max(-tightest, min(tightest, rate)) * TICK_S
            climb = max(-0.3, min(0.3, (height - airframe.z) / 50))
            level = motion.speed * cos(climb)
            yield airframe.steer(
                level * cos(heading), level * sin(heading), motion.speed * sin(climb)
            )
