import os
from collections import Counter
from pathlib import Path

import msgspec
import pytest

from commands import EXAMPLE, fanetd, fanetd_json, refusal
from cores import hovering
from fanetd_sitl import Simulation, load_scenario

CHAIN = [(0, 0), (180, 0), (360, 0), (540, 0)]
TRACE = Path(__file__).parents[2] / "data" / "ns3" / "trace_n10_1.csv"


def scores(result):
    return msgspec.to_builtins(result) | {"cpu_s": None}


def test_the_same_seed_gives_the_same_result_in_any_process_and_in_steps():
    stepped = Simulation("city", seed=3, seconds=16)
    for time in (0.37, 11, 11, 14.99):
        stepped.run_until(time)
    environment = os.environ | {"PYTHONHASHSEED": "random", "OPENBLAS_NUM_THREADS": "2"}
    command = fanetd_json("sim", "city", "--seed", 3, "--seconds", 16, env=environment)
    assert scores(stepped.run()) == command | {"cpu_s": None}
    assert Simulation("city", seed=4, seconds=16).run().delivered != command["delivered"]


def test_every_router_meets_the_same_flight():
    ours, oracle = (
        Simulation("faults", protocol=name, seconds=30).run() for name in ("predictive", "oracle")
    )
    assert (ours.generated, ours.deliverable) == (oracle.generated, oracle.deliverable)
    assert ours.flight_energy_j == oracle.flight_energy_j


@pytest.mark.parametrize("scenario", ["rural", "urban", "city"])
def test_the_oracle_comes_close_to_the_bound_at_no_airtime(scenario):
    result = Simulation(scenario, protocol="oracle").run()
    assert abs(result.avoidable_loss) < 0.015
    assert result.control_air_ms_per_s == 0


def test_the_bound_on_a_trace_is_what_ns3_measured():
    scenario = load_scenario("video", motion={"kind": "trace", "file": str(TRACE)}, warm_up_s=10)
    assert Simulation(scenario, protocol="oracle", seconds=299).run().bound == pytest.approx(
        0.8336, abs=0.003
    )


def test_scores_of_a_flight_that_can_be_worked_out_by_hand():
    blackout = [{"node": 1, "at_s": 40, "seconds": 7}]
    result = hovering(CHAIN, [[0, 3]], faults=blackout).run()
    assert (result.generated, result.bound) == (700, pytest.approx(0.9))
    assert result.avoidable_loss == pytest.approx(1 - result.delivered / 630)
    assert result.longest_outage_s == pytest.approx((630 - result.delivered) / 10)
    assert (result.mean_hops, result.route_changes, result.looped_packets) == (3, 0, 0)
    # Three frames of 206 microseconds, and two waits of about 250 between them.
    assert result.latency_median_ms == pytest.approx(1.1, abs=0.15)
    assert result.flight_energy_j == pytest.approx(4 * 70 * 170)
    assert result.radio_energy_j == pytest.approx(4 * 70 * 0.8, rel=0.01)


def test_a_packet_that_arrives_after_half_a_second_is_lost():
    flood = {"flows": [[0, 1]], "packets_per_s": 1500, "packet_bytes": 1000}
    changes = {"traffic": flood, "seconds": 8, "warm_up_s": 4}
    short, long = (
        hovering(
            CHAIN[:2], None, radio={"queue_packets": packets, "queue_life_s": 9}, **changes
        ).run()
        for packets in (400, 600)
    )
    assert (short.pdr, long.pdr) == (pytest.approx(0.67, abs=0.02), 0)
    assert set(long.lost_to) == {"queue"}


def test_hooks_see_every_hop_and_can_steer_a_packet():
    simulation, outcomes = hovering(CHAIN[:3], [[0, 2]], seconds=30), Counter()
    simulation.on_outcome = lambda packet, sender, receiver, acknowledged, now: outcomes.update(
        [(sender, receiver, acknowledged)]
    )
    simulation.on_forward = lambda packet, node, hop, now: (
        0 if node == 1 and len(packet.path) == 2 else hop
    )
    result = simulation.run()
    assert result.mean_hops == 4 and result.looped_packets == result.delivered == 150
    assert set(outcomes) == {(0, 1, True), (1, 0, True), (1, 2, True)}


@pytest.mark.parametrize(
    "choice", [("--policy", f"{EXAMPLE}:FewestHops"), ("--protocol", "own_routing:DistanceVector")]
)
def test_a_users_own_code_runs_from_a_file_or_a_package(choice):
    result = fanetd_json("sim", "--seconds", 30, *choice, cwd=EXAMPLE.parent)
    assert choice[1] in result["router"]
    assert result["mean_hops"] > 1.2 and result["avoidable_loss"] < 0.15


@pytest.mark.needs("ip")
def test_a_users_own_protocol_runs_on_real_daemons(fly):
    line = {"positions": [[x, y, 50] for x, y in CHAIN[:3]]}
    swarm = fly("rural", router=f"{EXAMPLE}:DistanceVector", motion=line)
    swarm.wait_for_path(0, 1, 2)
    assert swarm[0].status()["protocol"] == "distance-vector"


@pytest.mark.needs("ip")
def test_the_lab_and_the_simulator_agree_on_the_same_flight(fly):
    """Routes change and the swarm splits. With fading, luck would move delivery by points."""
    changes = {"drones": 5, "area_m": [400, 400, 100], "warm_up_s": 6, "seconds": 18}
    changes["traffic"] = {"packets_per_s": 20}
    real = fly("rural", seed=2, **changes).wait_for_landing()
    simulated = Simulation(load_scenario("rural", **changes), seed=2).run()
    assert real.bound == pytest.approx(simulated.bound, abs=1e-6)
    assert real.bound < 0.8 and real.route_changes
    assert real.pdr == pytest.approx(simulated.pdr, abs=0.02 if real.kept_real_time else 0.1)
    assert real.mean_hops == pytest.approx(simulated.mean_hops, abs=0.15)


def test_the_command_prints_scores_and_writes_a_report(tmp_path):
    done = fanetd("sim", "chain", "--seconds", 12, "--report", tmp_path / "flight.html")
    assert "Avoidable loss             0.00%" in done.stdout
    assert "const flight = {" in (tmp_path / "flight.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["nowhere"], "nowhere is neither a file nor a shipped scenario"),
        (["--protocol", "aodv"], "no router is called 'aodv'"),
        (["--protocol", "babeld"], "runs only in the lab"),
        (["--policy", "best"], "no policy is called 'best'"),
        (["--policy", "missing.py:Mine"], "cannot load policy missing.py:Mine"),
        (["--policy", f"{EXAMPLE}:DistanceVector"], "has no subclass of Policy"),
        (["--seconds", "nan"], "seconds"),
        (["--report", "no/such/folder.html"], "cannot write no/such/folder.html"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, named):
    assert named in refusal("sim", *arguments)


def test_a_drone_whose_battery_has_run_out_is_no_part_of_the_bound():
    # The relay pays 3 J a packet, and the source 1 J, out of 360 J.
    energy = {"battery_wh": 0.1, "hover_w": 0, "listen_w": 0, "transmit_w": 0, "runs_out": True}
    energy |= {"send_j": 1, "receive_j": 2}
    line = [(0, 0), (200, 0), (400, 0)]
    result = hovering(line, [[0, 2]], seconds=25, warm_up_s=5, energy=energy).run()
    assert 12 <= result.lifetime_s <= 15
    assert result.bound == pytest.approx((result.lifetime_s - 5) / 20, abs=0.01)
    assert result.avoidable_loss < 0.02
