"""Real ArduCopter. These run whenever its SITL binary is in ARDUCOPTER or on PATH."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import islice
from math import dist

import pytest

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import MissionItem, item_from_message
from fanetd.errors import UserError
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.world.motion import planned_waypoints

pytestmark = [
    pytest.mark.needs("ip"),
    pytest.mark.skipif(
        not (os.environ.get("ARDUCOPTER") or shutil.which("arducopter")),
        reason="needs ArduCopter's SITL binary, in ARDUCOPTER or on PATH",
    ),
]

GROUND, FAR_DRONE, FAR_SYSTEM = 4, 3, 4
FAR = FAR_SYSTEM, mavlink.MAV_COMP_ID_AUTOPILOT1
LONE_DRONE = {"motion": {"positions": [[50, 0, 5]]}, "traffic": {"flows": []}}
OWN_MISSION = """QGC WPL 110
0,1,0,16,0,0,0,0,47.4,8.5,400,1
1,0,3,22,0,0,0,0,0,0,10,1
2,0,2,530,0,2,0,0,0,0,0,1
3,0,10,16,0,0,0,0,47.4001,8.5,20,1
"""


def take_away_the_relay(swarm):
    """The one that the far drone uses, once the other is there to take over."""
    swarm.wait_until(lambda: all(swarm.path(relay, GROUND) for relay in (1, 2)))
    path = swarm.wait_until(lambda: swarm.path(FAR_DRONE, GROUND))
    swarm.cut(path[1])
    return path[1]


def download_parameters(station, midway):
    first = station.ask(FAR_SYSTEM, mavlink.MAVLink_param_request_list_message(*FAR), "PARAM_VALUE")
    midway()
    found = {first.param_index: first}
    for _ in range(60):
        while value := station.receive(FAR_SYSTEM, "PARAM_VALUE", timeout=0.5):
            found[value.param_index] = value
        if not (missing := set(range(first.param_count)) - found.keys()):
            return {each.param_id: each.param_value for each in found.values()}
        for index in sorted(missing)[:20]:
            station.send(FAR_SYSTEM, mavlink.MAVLink_param_request_read_message(*FAR, b"", index))
    raise AssertionError(f"{len(missing)} parameters never came")


def upload_mission(station, items, midway):
    answers = "MISSION_REQUEST", "MISSION_REQUEST_INT", "MISSION_ACK"
    message = mavlink.MAVLink_mission_count_message(*FAR, len(items))
    while True:
        answer = station.ask(FAR_SYSTEM, message, *answers)
        if answer.get_type() != "MISSION_ACK":
            message = items[answer.seq].to_message(answer.seq, *FAR)
            if midway and answer.seq == len(items) // 2:
                midway()
                midway = None
        elif answer.type != mavlink.MAV_MISSION_INVALID_SEQUENCE:  # to an item sent twice
            return answer.type


def mode_of_far_drone(station):
    return getattr(station.receive(FAR_SYSTEM, "HEARTBEAT", timeout=2), "custom_mode", None)


def test_a_ground_station_works_through_reroutes_and_its_silence_is_noticed(fly, station):
    swarm = fly(
        "ladder", autopilot="ardupilot", parameters="FS_GCS_ENABLE 1", ground_station=station.port
    )
    swarm.wait_until(lambda: mode_of_far_drone(station) == mavlink.COPTER_MODE_AUTO)
    assert all(station.receive(system, "HEARTBEAT", timeout=30) for system in (1, 2, 3))
    lost = []

    parameters = download_parameters(station, lambda: lost.append(take_away_the_relay(swarm)))
    assert len(parameters) > 1000
    assert (parameters["SYSID_THISMAV"], parameters["FS_GCS_ENABLE"]) == (FAR_SYSTEM, 1)
    assert swarm.path(FAR_DRONE, GROUND) == [FAR_DRONE, 3 - lost[0], 0, GROUND]

    swarm.mend(lost[0])
    swarm.wait_until(lambda: swarm.path(lost[0], GROUND) and swarm.path(GROUND, lost[0]))

    def read_item(seq):
        question = mavlink.MAVLink_mission_request_int_message(*FAR, seq)
        return item_from_message(station.ask(FAR_SYSTEM, question, "MISSION_ITEM_INT"))

    home = read_item(0)
    place = {"latitude": home.latitude, "longitude": home.longitude}
    items = [
        MissionItem(mavlink.MAV_CMD_NAV_LOITER_UNLIM, altitude=20 + seq, **place)
        for seq in range(40)
    ]
    result = upload_mission(station, items, lambda: lost.append(take_away_the_relay(swarm)))
    assert (result, len(lost)) == (mavlink.MAV_MISSION_ACCEPTED, 2)
    assert read_item(39).altitude == 59
    assert swarm.path(FAR_DRONE, GROUND) == [FAR_DRONE, 3 - lost[1], 0, GROUND]

    # The failsafe has not fired through all that, and fanetd does not keep it from firing now.
    assert mode_of_far_drone(station) == mavlink.COPTER_MODE_AUTO
    assert swarm[FAR_DRONE].status()["autopilot"]["connected"]
    station.sends_heartbeats = False
    swarm.wait_until(
        lambda: mode_of_far_drone(station) in (mavlink.COPTER_MODE_RTL, mavlink.COPTER_MODE_LAND)
    )
    assert re.search("node 3 said: .*GCS Failsafe", "\n".join(swarm.land().warnings))


def test_routing_survives_a_relay_losing_gps_and_another_rebooting(fly):
    swarm = fly("chain", autopilot="ardupilot", warm_up_s=8)
    blind, rebooted = swarm[1], swarm[2]

    def have_positions():
        return [bool(relay.status()["position"]) for relay in (blind, rebooted)]

    swarm.wait_until(lambda: swarm.progress.generated and have_positions() == [True, True])
    blind.set_gps(working=False)
    rebooted.reboot_autopilot()
    swarm.wait_until(lambda: have_positions() == [False, False])
    blind.set_gps(working=True)
    swarm.wait_until(lambda: have_positions() == [True, True], timeout=120)

    result = swarm.land()
    assert result.bound == 1
    assert result.avoidable_loss < 0.01
    assert result.longest_outage_s < 1


@pytest.mark.needs("babeld")
def test_the_radio_follows_aircraft_that_fly_their_missions_under_a_peer(tmp_path):
    (tmp_path / "two.toml").write_text("drones = 2\narea_m = [600, 600, 30]\n")
    command = [sys.executable, "-m", "fanetd", "lab", "two.toml", "--autopilot=ardupilot"]
    command += ["--router=babeld", "--seconds=12", "--report=report.html", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "Waiting for the EKF" in done.stderr
    assert re.fullmatch(r"ArduCopter \d+\.\d+\.\d+", json.loads(done.stdout)["autopilot"])

    report = (tmp_path / "report.html").read_text()
    frames = json.loads(re.search(r"const flight = (.*);", report)[1])["frames"]
    scenario = load_scenario(tmp_path / "two.toml")
    for drone in (0, 1):
        start, target = islice(planned_waypoints(scenario, 1, drone), 2)
        first, last = frames[0][1][drone], frames[-1][1][drone]
        assert dist(first, start) < 5
        assert dist(last, target) < dist(start, target) - 40


def test_a_users_mission_starts_on_the_ground_without_the_commands_it_lacks(fly, tmp_path):
    (mission := tmp_path / "mine.waypoints").write_text(OWN_MISSION.replace(",", "\t"))
    (scenario := tmp_path / "mine.toml").write_text(
        f'ground = [[20, 0, 2]]\nwarm_up_s = 1\n[motion]\nfile = "{mission.name}"'
    )
    swarm = fly(scenario, autopilot="ardupilot")

    def height():
        position = swarm[0].status()["position"]
        return position and position[2] - 400

    assert swarm.wait_until(height) < 8
    swarm.wait_until(lambda: height() > 15)
    assert "flew without: SET_CAMERA_MODE" in "".join(swarm.land().warnings)


def test_a_refusal_to_arm_is_reported_in_the_autopilots_words(fly):
    with pytest.raises(UserError, match=r"node 0 refused to arm. It said: .*Battery"):
        fly("ladder", autopilot="ardupilot", parameters="BATT_ARM_VOLT 50", **LONE_DRONE)


def test_an_instance_that_dies_in_flight_ends_the_flight(fly):
    swarm = fly("ladder", autopilot="ardupilot", **LONE_DRONE)
    listener = swarm[0].run("ss", "--udp", "--processes", "dport = :14560").stdout
    swarm[0].run("sh", "-c", "kill -9 " + re.search(r"pid=(\d+)", listener)[1])
    with pytest.raises(UserError, match="ArduCopter on node 0 exited with -9"):
        swarm.fly_for(30)
