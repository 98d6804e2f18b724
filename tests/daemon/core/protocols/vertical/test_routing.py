"""Real cores and the real controller, on the simulated radio."""

from collections import Counter
from statistics import mode

import pytest

from commands import refusal
from cores import Wires, address, make_node
from fanetd.core.protocols.vertical.policies import Dqn
from fanetd.core.protocols.vertical.protocol import Vertical
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.simulation import Simulation

CHAIN = [(180, 0), (360, 0), (540, 0), (720, 0)]
DIAMOND = [(0, 0), (150, 60), (150, -60), (300, 0)]
BROKEN_POLICY = """
from fanetd.core.protocols.vertical.choosers import Chooser
from fanetd.core.protocols.vertical.policies import VerticalPolicy

class Fails(Chooser):
    def values(self, choices):
        raise RuntimeError("out of ideas")

class Broken(VerticalPolicy):
    chooser = Fails
"""


def flight_over(places, ground=((0, 0, 50),), policy=None, **changes):
    changes = {"seconds": 30, "warm_up_s": 15, "traffic": {"flows": [[3, 0]]}} | changes
    motion = {"kind": "fixed", "positions": [[x, y, 50] for x, y in places]}
    scenario = load_scenario("rural", motion=motion, ground=[*map(list, ground)], **changes)
    return Simulation(scenario, protocol="vertical", policy=policy)


def roles(flight):
    return [host.node.protocol.role for host in flight.hosts]


def warning(flight):
    return "".join(flight.hosts[3].node.protocol.warnings(flight.now))


@pytest.mark.parametrize("policy", Vertical.policies)
def test_each_policy_plans_a_chain(policy):
    flight = flight_over(CHAIN, policy=policy)
    result = flight.run()
    assert result.pdr > 0.98 and result.mean_hops == 3
    assert None not in roles(flight) and "leader" in roles(flight)
    assert flight.hosts[3].node.protocol.describe(flight.now)["Assignment"].startswith("4 routes")


def test_nothing_is_lost_when_the_controller_stops_and_comes_back():
    flight = flight_over(CHAIN, seconds=45)
    flight.run_until(18)
    assert not warning(flight)
    flight.control.stop()
    flight.run_until(30)
    assert set(roles(flight)) == {None} and "is not answering" in warning(flight)
    flight.control.start(flight.now)
    assert flight.run().pdr > 0.98
    assert None not in roles(flight) and not warning(flight)


@pytest.mark.parametrize(("lost", "left"), [(1, 2), (2, 1)])
def test_drones_that_never_had_a_controller_route_round_a_lost_relay(lost, left):
    flight = flight_over(DIAMOND, ground=(), faults=[{"node": lost, "at_s": 10}])
    assert flight.run().pdr > 0.98 and flight.next_hops[3][0] == left
    assert "no way to a ground node" in warning(flight)


def test_drones_cut_off_from_the_ground_node_keep_routing():
    flight = flight_over(CHAIN, faults=[{"node": 4, "at_s": 16}], seconds=40)
    assert flight.run().pdr > 0.98 and "no way to a ground node" in warning(flight)


def test_standby_routes_never_loop_while_a_ring_loses_a_node():
    absent = set()

    def hears(a, b):
        return (a - b) % 6 in (1, 5) and not absent & {a, b}

    nodes = [make_node(index, protocol=Vertical, policy=Dqn) for index in range(6)]
    wires = Wires(*nodes, hears=hears).run(10)
    assert all(len(node.routes) == 5 for node in nodes)
    absent.add(0)
    for _ in range(250):
        wires.run(0.1)
        hops = {node.address: node.routes.get(address(0)) for node in nodes}
        arrows = {(at, link.address) for at, link in hops.items() if link}
        assert not any((to, at) in arrows for at, to in arrows)
    assert all(len(node.routes) == 4 for node in nodes[1:])


def test_a_failed_central_controller_leaves_the_plane_its_routes(tmp_path):
    (file := tmp_path / "broken.py").write_text(BROKEN_POLICY)
    flight = flight_over(CHAIN, policy=f"{file}:Broken")
    assert flight.run().pdr > 0.98 and None not in roles(flight)
    fault = flight.control["vertical"].describe(flight.now)["central_fault"]
    assert fault == "RuntimeError: out of ideas"


def test_reports_and_assignments_each_add_to_the_control_airtime():
    planned, unanswered = flight_over(CHAIN), flight_over(CHAIN)
    unanswered.control.stop()
    alone = flight_over([*CHAIN, (0, 0)], ground=())
    most, more, least = (each.run().control_air_ms_per_s for each in (planned, unanswered, alone))
    assert most > 1.2 * more and more > 1.2 * least


@pytest.mark.parametrize(("policy", "shares"), [("optimal", True), ("shortest", False)])
def test_a_policy_that_reads_batteries_shares_the_relaying(policy, shares):
    energy = {"battery_wh": 1, "hover_w": 0, "send_j": 4}
    flight = flight_over(DIAMOND, ground=[(150, 200, 50)], policy=policy, energy=energy, seconds=40)
    flight.run_until(12)
    relayed = Counter()
    flight.on_outcome = lambda packet, sender, *_: relayed.update([sender])
    flight.run()
    assert (min(relayed[1], relayed[2]) > relayed[3] / 4) == shares


def test_moving_drones_are_sorted_into_their_planes_and_joined_across_them():
    planes = [
        {"share": 1, "height_m": [low, low + 100], "speed": [speed, speed]}
        for low, speed in ((0, 15), (250, 50), (500, 100))
    ]
    scenario = load_scenario("vertical", drones=12, seconds=16, planes=planes)
    flight = Simulation(scenario, protocol="vertical")
    result = flight.run()
    nodes = list(flight.control["vertical"].describe(flight.now)["nodes"].values())
    found = [mode(node["plane"] for node in nodes[first : first + 4]) for first in (0, 4, 8)]
    assert found == ["femto", "pico", "macro"]
    assert "vertical gateway" in {node["duty"] for node in nodes}
    assert result.pdr > 0.6


def test_a_policy_of_another_protocol_is_refused():
    said = refusal("sim", "--protocol", "vertical", "--policy", "formula")
    assert "choose dqn, qtable, random, optimal, shortest" in said
