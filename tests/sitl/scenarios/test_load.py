import re
import shutil
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import pytest

from fanetd.errors import UserError
from fanetd_sitl.scenarios import schema
from fanetd_sitl.scenarios.load import load_scenario, shipped_names
from fanetd_sitl.sim.simulation import Simulation
from fanetd_sitl.world.missions import mission_for
from fanetd_sitl.world.motion import plan_flights

TESTS = Path(__file__).parents[2]
RECORDINGS = TESTS / "data/recordings"


@pytest.fixture
def scenario(tmp_path):
    def load(text):
        (tmp_path / "mine.toml").write_text(text)
        return load_scenario(tmp_path / "mine.toml")

    for name in ("random_a.waypoints", "gps_loss.tlog"):
        shutil.copy(RECORDINGS / name, tmp_path)
    (tmp_path / "two.csv").write_text("time,node,x,y,z\n0,a,0,0,9\n0,b,5,0,9\n")
    return load


@pytest.mark.parametrize("file", ["random_a.waypoints", "gps_loss.tlog"])
def test_one_flight_is_cloned_in_space_and_time(scenario, file):
    cloned = scenario(
        f'drones = 3\n[motion]\nfile = "{file}"\noffset_m = [40, -10, 0]\ndelay_s = 5'
    )
    first, _, third = (
        np.array(list(islice(each, 2000)))[:, :3] for each in plan_flights(cloned, 1)
    )
    assert np.ptp(first[:, 1]) > 200
    assert abs(third[100:] - first[:-100] - (80, -20, 0)).max() < 2


def test_ten_copies_stay_ten_when_a_loaded_scenario_is_flown(scenario):
    cloned = scenario('drones = 10\n[motion]\nfile = "two.csv"\noffset_m = [0, 50, 0]')
    assert Simulation(cloned, protocol="oracle", seconds=1).run().nodes == 10


def test_only_another_kind_of_motion_drops_the_keys_of_the_base(scenario):
    def motion(keys):
        return scenario(f'base = "fast"\n[motion]\n{keys}').motion

    assert motion('kind = "waypoints"').speed == 30
    assert motion('kind = "orbits"').speed == 13.9
    assert motion("positions = [[0, 0, 5], [9, 0, 5]]") == schema.Fixed([(0, 0, 5), (9, 0, 5)])


def test_an_autopilot_is_given_the_users_own_items(scenario):
    cloned = scenario('drones = 2\n[motion]\nfile = "random_a.waypoints"\ndelay_s = 5')
    own, delayed = (mission_for(cloned, 1, drone).items for drone in (0, 1))
    lines = (RECORDINGS / "random_a.waypoints").read_text().splitlines()[1:]
    assert [item.command for item in own] == [int(line.split()[3]) for line in lines]
    assert delayed[1].name == "NAV_DELAY"
    assert delayed[int(delayed[8].params[0])] == own[int(own[7].params[0])]


def test_a_swarm_of_cloned_missions_routes(scenario):
    cloned = scenario('drones = 4\n[motion]\nfile = "random_a.waypoints"\noffset_m = [150, 0, 0]')
    result = Simulation(cloned, seconds=40).run()
    assert result.pdr > 0.99 and result.mean_hops > 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("dronez = 3", "dronez"),
        ("swarms = 2\nversion = 2", "mine.toml is version 2"),
        ("[radio]\npower_dbm = 'high'", "radio.power_dbm"),
        ("[motion]\nkind = 'spiral'", "spiral"),
        ("seconds = nan", "seconds"),
        ("base = 'nowhere'", "`base` must be one of"),
        ("[traffic]\nflows = [[0, 10]]", "names node 10"),
        ("[motion]\nfile = 'absent.csv'", "absent.csv"),
        ("drones = 5\n[motion]\nfile = 'two.csv'", "motion.offset_m"),
        ("drones = 1\nground = [[0, 0, 0]]\n[motion]\nfile = 'two.csv'", "has 2"),
        ("[motion]\nfile = 'two.csv'\nspeed = 3", "is for missions"),
        ("ground = [[0, 0, 0]]\norigin = [0, 0, 0]\n[motion]\nfile = 'gps_loss.tlog'", "origin"),
    ],
)
def test_a_mistake_is_refused_by_name(scenario, text, cause):
    with pytest.raises(UserError, match=re.escape(cause)):
        scenario(text)


def test_the_manual_names_every_key_and_every_shipped_scenario():
    manual = (TESTS.parent / "docs/scenarios.md").read_text()
    tables = [each for each in vars(schema).values() if isinstance(each, type(schema.Table))]
    tables.remove(schema.Routing)  # the daemon's own table has its own page
    keys = {field.name for table in tables for field in msgspec.structs.fields(table)}
    names = {load_scenario(name).name for name in shipped_names()}
    assert [each for each in keys | names if not re.search(rf"`\[*{each}\]*`", manual)] == []
