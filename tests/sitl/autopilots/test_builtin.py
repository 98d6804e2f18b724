from itertools import islice
from math import dist

import pytest

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import item_from_message
from fanetd_sitl.autopilots.builtin import BuiltinAutopilot
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.world.frame import LocalFrame
from fanetd_sitl.world.missions import mission_for
from fanetd_sitl.world.world import World


class Bench:
    """A built-in autopilot, and plain pymavlink at the other end of its wire."""

    def __init__(self, scenario="rural"):
        self.scenario = load_scenario(scenario, drones=2)
        world = World(self.scenario, 1)
        self.autopilot = BuiltinAutopilot(world, 0)
        self.snapshots = world.snapshots()
        self.wire = mavlink.MAVLink(None, 1, 191)

    def ask(self, message):
        return self.wire.parse_buffer(self.autopilot.receive(message.pack(self.wire))) or []

    def stream(self, *names):
        for name in names:
            kind = getattr(mavlink, f"MAVLINK_MSG_ID_{name}")
            self.ask(self.wire.command_long_encode(1, 1, 511, 0, kind, 5e5, 0, 0, 0, 0, 0))

    def fly(self, seconds):
        heard = {}
        for snapshot in islice(self.snapshots, seconds * 10):
            for message in self.wire.parse_buffer(self.autopilot.tick(snapshot)) or []:
                heard.setdefault(message.get_type(), []).append(message)
        return heard


def test_only_heartbeats_until_asked_and_again_after_a_reboot():
    bench = Bench()
    assert set(bench.fly(3)) == {"HEARTBEAT"}
    bench.stream("GLOBAL_POSITION_INT")
    before = bench.fly(3)["GLOBAL_POSITION_INT"]
    assert len(before) == 6
    bench.autopilot.reboot()
    assert set(bench.fly(3)) == {"HEARTBEAT"}
    bench.stream("GLOBAL_POSITION_INT")
    first, *_, last = bench.fly(5)["GLOBAL_POSITION_INT"]
    assert first.time_boot_ms < before[-1].time_boot_ms
    assert first.lat == 0 != last.lat


def test_gps_loss_clears_the_ekf_flag_and_then_freezes_the_position():
    bench = Bench()
    bench.stream("GLOBAL_POSITION_INT", "EKF_STATUS_REPORT", "GPS_RAW_INT")
    bench.fly(5)
    bench.autopilot.set_gps(False)
    early = bench.fly(4)
    assert early["GPS_RAW_INT"][-1].fix_type < 3 and early["EKF_STATUS_REPORT"][-1].flags & 16
    assert not bench.fly(12)["EKF_STATUS_REPORT"][-1].flags & 16
    frozen = bench.fly(3)["GLOBAL_POSITION_INT"]
    assert len({each.lat for each in frozen}) == 1 < len({each.time_boot_ms for each in frozen})
    bench.autopilot.set_gps(True)
    assert bench.fly(1)["GLOBAL_POSITION_INT"][-1].lat != frozen[0].lat


def test_the_downloaded_mission_is_the_one_being_flown():
    bench = Bench()
    [count] = bench.ask(bench.wire.mission_request_list_encode(1, 1))
    items = [
        item_from_message(*bench.ask(bench.wire.mission_request_int_encode(1, 1, seq)))
        for seq in range(count.count)
    ]
    bench.stream("MISSION_CURRENT", "POSITION_TARGET_GLOBAL_INT")
    heard = bench.fly(180)
    assert len({each.seq for each in heard["MISSION_CURRENT"]}) > 5
    for current, target in zip(
        heard["MISSION_CURRENT"], heard["POSITION_TARGET_GLOBAL_INT"], strict=True
    ):
        assert current.total == count.count - 1
        assert items[current.seq].latitude == pytest.approx(target.lat_int / 1e7, abs=1e-6)


def test_a_piloted_flight_reports_no_target():
    bench = Bench("curves")
    bench.stream("POSITION_TARGET_GLOBAL_INT")
    heard = bench.fly(3)
    assert set(heard) == {"HEARTBEAT"}
    assert heard["HEARTBEAT"][-1].custom_mode == mavlink.COPTER_MODE_LOITER


@pytest.mark.parametrize("name", ["rural", "curves", "chain"])
def test_a_mission_takes_off_to_where_the_flight_starts(name):
    scenario = load_scenario(name)
    mission = mission_for(scenario, 3, 1)
    flown = next(World(scenario, 3).snapshots()).states[1, :3]
    home, take_off = mission.items[:2]
    top = home.latitude, home.longitude, home.altitude + take_off.altitude
    assert take_off.name == "NAV_TAKEOFF"
    assert dist(LocalFrame(scenario.origin).from_geodetic(*top), flown) < 1
