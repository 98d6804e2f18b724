"""Files as each release wrote them must open for ever. Add samples; never make them again."""

import shutil
from contextlib import closing
from pathlib import Path
from random import Random

import msgspec
import numpy as np
import pytest

from cores import KEY, address, make_node
from fanetd.config import load_config
from fanetd.core.controllers.base import Setup
from fanetd.core.policies.features import NEXT_HOP
from fanetd.core.policies.formula import Formula
from fanetd.core.protocols.clusters.qscr import QscrLearner
from fanetd.core.protocols.predictive.advert import unpack_advert
from fanetd.core.settings import Routing
from fanetd.core.wire.sections import HELLO, unpack_sections
from fanetd.ground.config import load_ground_config
from fanetd.ground.roster_file import load_roster
from fanetd.host.courier.disk import Disk
from fanetd.inference.admission import admit
from fanetd.inference.store import Store
from fanetd.inference.tables import read_table
from fanetd.keys import read_keys
from fanetd.recorder.playback import Playback
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scoring.result import Result


@pytest.fixture(params=["0.1.0"])
def stored(request, tmp_path):
    folder = Path(__file__).parent / "data" / f"release-{request.param}"
    return shutil.copytree(folder, tmp_path / "stored")


def test_keys(stored):
    (stored / "swarm.key").chmod(0o600)
    assert read_keys(stored / "swarm.key") == [KEY, bytes(range(1, 33))]
    assert load_roster(stored) == {address(1): bytes(range(3, 35))}


def test_configuration_that_spells_out_every_default(stored):
    daemon = load_config(stored / "fanetd.toml", {})
    assert (daemon.policy, daemon.routing.ring.interface) == ("dqn", "wlan1")
    assert daemon.routing.announce == ["192.168.7.0/24"]
    ground = load_ground_config(stored / "ground.toml", {})
    assert (ground.protocol, ground.ground_nodes) == ("qscr", {address(0)})


def test_scenarios_and_results(stored):
    scenario = load_scenario(stored / "scenario.toml")
    assert (scenario.drones, scenario.radio.nakagami_m, scenario.buildings.count) == (7, 2, 14)
    result = msgspec.json.decode((stored / "result.json").read_bytes(), type=Result)
    assert (result.scenario, result.delivered, result.mean_hops) == ("chain", 300, 3)


def test_learned_state(stored):
    assert read_table(stored / "qtable.json") == {7: (0.25, 3), 1203: (-0.01, 200)}
    learner = QscrLearner(Setup(Routing(), Formula, Random(1)), 0)
    learner.restore((stored / "controller-qscr.json").read_bytes())
    assert learner.q == {"00000": {0: pytest.approx(1.45333, abs=1e-5)}}


def test_a_pushed_model(stored):
    store = Store(stored, NEXT_HOP.name, None)
    [name] = store.pushed()
    costs = admit(store.read(name), NEXT_HOP).run(np.zeros((1, len(NEXT_HOP.features)), np.float32))
    assert costs.item() == pytest.approx(0.097532, rel=1e-3)


def test_the_couriers_store(stored):
    with closing(Disk(stored)) as disk:
        parcels, delivered = disk.open()
    assert [(parcel.hops, parcel.payload) for parcel in parcels] == [(9, b"\0\n"), (1, b"\0\n")]
    assert delivered == {b"one run!": [1, 5]}


def test_a_flight_record_lists_its_route_changes(stored):
    changes = Playback(stored / "record.flight", [KEY]).route_changes()
    assert [(each["destination"], each["next_hop"]) for each in changes] == [
        (f"10.77.0.{host}/32", "10.77.0.2") for host in range(2, 6)
    ]


def test_a_hello(stored):
    *_, body = make_node(0).gate.decrypt((stored / "hello.bin").read_bytes(), address(1))
    advert = unpack_advert(unpack_sections(body)[HELLO], None)
    assert advert.reachable() == [address(index) for index in range(3)]
