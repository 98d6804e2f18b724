"""ns-3's AODV and OLSR in the harness's world."""

import os

import pytest

from commands import fanetd_json, refusal
from fanetd.errors import UserError
from fanetd_sitl import Simulation, load_scenario

needs_ns3 = pytest.mark.needs("g++", "gsl-config")


def fly(router, scenario="chain", **changes):
    return Simulation(load_scenario(scenario, **changes), protocol=router).run()


def pair(apart_m):
    return {"motion": {"kind": "fixed", "positions": [[0, 0, 100], [apart_m, 0, 100]]}, "drones": 2}


@needs_ns3
def test_both_cross_a_chain_at_the_cost_that_our_own_medium_gives(tmp_path):
    flags = ["--routers", "oracle,ns3-aodv,ns3-olsr-tuned", "--scenarios", "chain", "--seeds", 1]
    oracle, *others = fanetd_json("compare", *flags, "--seconds", 20, "--out", tmp_path)["flights"]
    assert len(others) == 2
    for result in others:
        assert result["generated"] == oracle["generated"]
        assert result["pdr"] > 0.99 and result["mean_hops"] == 3
        assert result["transmissions_per_delivery"] == pytest.approx(3, abs=0.05)
        assert result["latency_median_ms"] == pytest.approx(oracle["latency_median_ms"], rel=0.3)
        assert 0.05 < result["control_air_ms_per_s"] < 0.5


@needs_ns3
@pytest.mark.parametrize(
    ("apart_m", "radio", "least", "most"),
    [
        (228, {}, 1, 1),
        (232, {}, 0, 0),
        (228, {"unicast_mbps": 54}, 1, 1),
        (228, {"unicast_mbps": 1, "broadcast_mbps": 1}, 1, 1),
        (228, {"unicast_penalty_db": 1}, 0, 0),
        (240, {"nakagami_m": 2}, 0.2, 0.97),
    ],
)
def test_it_flies_the_scenarios_radio(apart_m, radio, least, most):
    result = fly("ns3-olsr-tuned", "rural", seconds=20, radio=radio, **pair(apart_m))
    assert least <= result.pdr <= most


@needs_ns3
def test_olsr_sends_into_a_broken_link_for_longer_than_aodv():
    changes = {"seconds": 50, "faults": [{"node": 1, "at_s": 35}]}
    aodv, olsr = fly("ns3-aodv", **changes), fly("ns3-olsr", **changes)
    assert olsr.link_breakage > 3 * aodv.link_breakage > 0


@needs_ns3
def test_a_relay_runs_out_when_it_would_in_our_own_medium():
    energy = {"battery_wh": 0.1, "hover_w": 0, "send_j": 1, "receive_j": 0.5, "runs_out": True}
    changes = {"seconds": 30, "warm_up_s": 0, "energy": energy}
    aodv, oracle = fly("ns3-aodv", **changes), fly("oracle", **changes)
    assert aodv.lifetime_s == pytest.approx(oracle.lifetime_s, abs=1)
    assert aodv.delivered == pytest.approx(oracle.delivered, rel=0.1)
    assert aodv.delivered < aodv.generated / 2


@needs_ns3
def test_a_rate_that_wifi_lacks_is_refused():
    with pytest.raises(UserError, match=r"radio\.unicast_mbps"):
        fly("ns3-aodv", radio={"unicast_mbps": 7})


def test_without_a_compiler_it_says_what_to_install(tmp_path):
    bare = {**os.environ, "PATH": str(tmp_path)}
    assert "apt install g++ libns3-dev" in refusal("sim", "--protocol", "ns3-aodv", env=bare)


def test_the_lab_refuses_them():
    assert "only in the simulator" in refusal("lab", "--router", "ns3-olsr")
