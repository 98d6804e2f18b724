from itertools import pairwise
from math import cos, dist, hypot, sin

import pytest

from scripted_vehicle import (
    AUTO,
    CHANGE_SPEED,
    GUIDED,
    JUMP,
    LOITER_TIME,
    RTL,
    WAYPOINT,
    Cable,
    item,
)

A, B, C = (100, 0, 30), (100, 100, 30), (0, 100, 30)
START, EAST = (0, 0, 30), (10, 0, 0)


def flying(*items, seq=1):
    cable = Cable()
    cable.vehicle.load(*items)
    cable.send(cable.vehicle.heartbeat(AUTO))
    cable.report(START, EAST, cable.vehicle.current(seq))
    return cable


def passes(path, place, within=4):
    return min(dist(each, place) for each in path) < within


def test_the_path_turns_at_each_waypoint_and_ends_at_the_last():
    path = flying(item(WAYPOINT, A), item(WAYPOINT, B)).path(40)
    assert passes(path, A) and dist(path[-1], B) < 1


@pytest.mark.parametrize(("frame", "altitude", "up"), [(3, 50, 50), (0, 450, 50), (3, 0, 30)])
def test_altitude_frames(frame, altitude, up):
    cable = flying(item(WAYPOINT, A), item(WAYPOINT, (100, 100, altitude), frame=frame))
    assert cable.path(40)[-1][2] == pytest.approx(up, abs=0.5)


def test_the_target_corrects_a_height_above_unknown_terrain():
    cable = flying(item(WAYPOINT, A, frame=10), item(WAYPOINT, B))
    cable.report((2, 0, 30), EAST, cable.vehicle.target((100, 0, 55)))
    assert passes(cable.path(40), (100, 0, 55))


def test_jumps_are_counted():
    cable = flying(
        item(WAYPOINT, A), item(WAYPOINT, B), item(JUMP, params=(1, 1, 0, 0)), item(WAYPOINT, C)
    )

    def after_b():
        cable.report(START, EAST, cable.vehicle.current(2))
        return cable.telemetry.tracker.predictor.intent.waypoints[1].position

    first_lap = after_b()
    cable.report(START, EAST, cable.vehicle.current(1))
    assert first_lap == cable.telemetry.tracker.predictor.intent.waypoints[0].position
    assert dist(after_b(), first_lap) == pytest.approx(dist(A, C), abs=1)


def test_a_speed_change_shows_before_it_happens():
    far = (1000, 0, 30)
    path = flying(item(WAYPOINT, A), item(CHANGE_SPEED, params=(1, 4, 0, 0)), item(WAYPOINT, far))
    *_, before, last = path.path(30)
    assert dist(before, last) / 0.25 == pytest.approx(4, abs=0.2)


def test_an_order_beyond_the_aircraft_gives_way_to_the_speed_it_reaches():
    cable = flying(item(CHANGE_SPEED, params=(1, 20, 0, 0)), item(WAYPOINT, (2000, 0, 30)), seq=2)
    assert cable.path(10)[-1][0] > 140
    for step in range(1, 26):
        cable.report((2 * step, 0, 30), EAST)
    assert cable.path(10)[-1][0] == pytest.approx(150, abs=2)


def test_a_loiter_is_waited_out():
    cable = flying(item(LOITER_TIME, START, params=(10, 0, 0, 0)), item(WAYPOINT, A))
    for _ in range(10):
        cable.report(START)
    assert dist(cable.path(8)[-1], START) < 1
    for _ in range(35):
        cable.report(START)
    assert dist(cable.path(8)[-1], START) > 5


def test_a_paused_mission_is_not_followed():
    cable = flying(item(WAYPOINT, A))
    for _ in range(10):
        cable.report(START, (0, 0, 0), cable.vehicle.current(1, state=4))
    assert dist(cable.path(20)[-1], START) < 1


def test_a_mission_of_another_length_is_downloaded_at_once():
    cable = flying(item(WAYPOINT, A))
    cable.vehicle.load(item(WAYPOINT, A), item(WAYPOINT, C))
    for _ in range(10):
        cable.report(START, (0, 0, 0), cable.vehicle.current(1))
    assert dist(cable.path(60)[-1], C) < 1


@pytest.mark.parametrize(("first", "wait_s"), [(B, 25), (A, 130)], ids=["target", "later item"])
def test_an_edit_of_the_same_length_is_found(first, wait_s):
    cable = flying(item(WAYPOINT, A), item(WAYPOINT, (200, 0, 30)))
    for _ in range(40):
        cable.report(START, after=1)
    cable.vehicle.load(item(WAYPOINT, first), item(WAYPOINT, C))
    for _ in range(wait_s):
        cable.report(START, (0, 0, 0), cable.vehicle.target(first), after=1)
    assert dist(cable.path(60)[-1], C) < 1


def test_a_download_that_is_refused_is_tried_again_sparingly():
    cable = Cable()
    mission_requests = 0
    for second in range(300):
        cable.telemetry.receive(cable.vehicle.heartbeat(), second)
        requests = cable.vehicle.wire.parse_buffer(cable.telemetry.take_requests(second)) or []
        mission_requests += sum(each.get_type() == "MISSION_REQUEST_LIST" for each in requests)
    assert 8 <= mission_requests <= 30


@pytest.mark.parametrize("frame", [0, 6])
def test_a_guided_target_is_followed_until_it_stops_coming(frame):
    cable = Cable()
    cable.send(cable.vehicle.heartbeat(GUIDED), cable.vehicle.home())
    cable.report(START, EAST, cable.vehicle.target(C, frame))
    assert dist(cable.path(40)[-1], C) < 1
    for step in range(1, 26):
        cable.report((2 * step, 0, 30), EAST)
    assert dist(cable.path(10)[-1], (150, 0, 30)) < 3


def test_a_setpoint_that_runs_just_ahead_is_not_taken_for_a_stop():
    cable = Cable()
    cable.send(cable.vehicle.heartbeat(GUIDED))
    for step in range(10):
        cable.report((2 * step, 0, 30), EAST, cable.vehicle.target((2 * step + 1, 0, 30)))
    assert cable.path(5)[-1][0] == pytest.approx(68, abs=2)


def test_return_goes_home_and_lands():
    cable = Cable()
    cable.send(cable.vehicle.heartbeat(RTL), cable.vehicle.home())
    cable.report(B)
    path = cable.path(80)
    assert passes(path, START) and hypot(*path[-1]) < 1


def test_px4_missions_have_no_home_item():
    cable = Cable()
    cable.vehicle.mission = [item(WAYPOINT, A), item(WAYPOINT, B)]
    cable.send(cable.vehicle.heartbeat(0x0404_0000, autopilot=12), cable.vehicle.home())
    cable.report(START, EAST, cable.vehicle.pack("mission_current", 0, 2, 3, 1))
    assert passes(cable.path(40), A) and dist(cable.path(40)[-1], B) < 1


def test_a_wing_turns_the_corner_without_slowing():
    cable = Cable()
    cable.vehicle.load(item(WAYPOINT, (400, 0, 30)), item(WAYPOINT, (400, 900, 30)))
    cable.send(cable.vehicle.heartbeat(10, kind=1), cable.vehicle.current(1))
    for step in range(15):
        cable.report((4 * step, 0, 30), (20, 0, 0))
    path = cable.path(35)
    assert all(18 < dist(*pair) / 0.25 < 23 for pair in pairwise(path))
    assert abs(path[-1][0] - 400) < 25 and path[-1][1] > 250


@pytest.mark.parametrize("has_target", [False, True], ids=["no mission", "round its target"])
def test_a_wing_keeps_circling(has_target):
    def on_circle(time):
        x, y = cos(time / 5), sin(time / 5)
        return (100 * x, 100 * y, 30), (-20 * y, 20 * x, 0)

    cable = Cable()
    cable.send(cable.vehicle.heartbeat(15, kind=1))
    for step in range(101):
        cable.report(*on_circle(step / 5), cable.vehicle.target(START) if has_target else b"")
    # A straight line would be 49 m out.
    assert dist(cable.path(5)[-1], on_circle(25)[0]) < 6
