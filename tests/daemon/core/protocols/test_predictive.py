import pickle

import numpy as np
import pytest

from cores import Wires, address, hovering, in_a_line, make_node
from fanetd.core.motion.state import Forecast, link_expiry
from fanetd.core.policies.base import Policy
from fanetd.core.status import explain_route
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.simulation import Simulation

CHAIN = [(0, 0), (180, 0), (360, 0), (540, 0)]


def next_hop(node, destination):
    link = node.routes.get(address(destination))
    return link and link.address - address(0)


def test_a_line_converges_and_a_cut_withdraws_what_lay_beyond():
    wires = Wires(*map(make_node, range(5)), hears=in_a_line).run(2)
    assert [next_hop(wires.nodes[1], to) for to in range(5)] == [0, None, 2, 2, 2]
    wires.hears = lambda a, b: in_a_line(a, b) and {a, b} != {2, 3}
    assert [next_hop(wires.run(1.5).nodes[1], to) for to in range(5)] == [0, None, 2, None, None]


def test_a_route_to_a_lost_node_dies_instead_of_circling():
    def ring_with_a_tail(a, b):
        return {a, b} == {0, 12} or (max(a, b) < 12 and (a - b) % 12 in (1, 2, 10, 11))

    wires = Wires(*map(make_node, range(13)), hears=ring_with_a_tail).run(5)
    assert all(address(12) in node.routes for node in wires.nodes[:12])
    wires.nodes.pop()
    assert not any(address(12) in node.routes for node in wires.run(2).nodes)


def test_the_route_moves_before_the_link_breaks(tmp_path):
    """Node 1 flies out of range three times while a relay stands by."""
    rows = ["time_s,node,x_m,y_m,z_m", "0,0,0,0,50", "0,2,150,0,50"]
    rows += [f"{leg * 15},1,{(100, 330)[leg % 2]},20,50" for leg in range(9)]
    (tmp_path / "trace.csv").write_text("\n".join(rows))
    motion = {"kind": "trace", "file": str(tmp_path / "trace.csv")}
    changes = {"motion": motion, "traffic": {"flows": [[0, 1], [1, 0]]}, "seconds": 120}
    predicted = Simulation(load_scenario("rural", **changes)).run()
    blind = Simulation(load_scenario("rural", routing={"use_position": False}, **changes)).run()
    assert predicted.pdr == 1 > blind.pdr
    assert 1 < predicted.mean_hops < 2


@pytest.mark.parametrize(
    ("scenario", "most"),
    [("rural", 0.005), ("fast", 0.015), ("urban", 0.012), ("faults", 0.025), ("grey", 0.035),
     ("city", 0.14), ("no-gps", 0.03), ("bad-gps", 0.03), ("curves", 0.012), ("shadows", 0.1)],
)  # fmt: skip
def test_avoidable_loss_and_airtime_stay_low(scenario, most):
    result = Simulation(scenario, seed=7).run()
    assert result.avoidable_loss < most
    assert result.control_air_ms_per_s < (1.85 if scenario in ("city", "shadows") else 1.5)


@pytest.mark.parametrize("neighbours", [8, 249])
def test_every_hello_fits_the_mtu_among_250_nodes(neighbours):
    def hears(a, b):
        """A band that gives long paths, or one node that hears all the others."""
        return abs(a - b) <= 8 if neighbours == 8 else 0 in (a, b)

    nodes = [make_node(index) for index in range(250)]
    for node in nodes:
        node.tracker.stand_at((6.4e6, 0.0, 0.0))
    wires = Wires(*nodes, hears=hears)
    now = 0.0
    while len(nodes[0].routes) < 249 or len(nodes[1].routes) < 249:
        now += 0.1
        assert now < 5
        wires.now = now
        for node in nodes[::-1] if round(now * 10) % 2 else nodes:
            node.send_hello(now)
            wires.flush(node)
    sizes = [len(send.datagram) for _, send in wires.frames]
    assert 1000 < max(sizes) <= 1472


@pytest.mark.parametrize("answer", [np.nan, np.inf, -np.inf])
def test_no_policy_can_choose_an_unsafe_hop(answer):
    class Broken(Policy):
        def score(self, candidates):
            return np.full(candidates.path_cost.shape, answer)

    nodes = [make_node(index, policy=Broken) for index in range(4)]
    Wires(*nodes, hears=in_a_line).run(5)
    assert [next_hop(node, 3) for node in nodes] == [1, 2, 3, None]


@pytest.mark.parametrize("seed", range(3))
def test_a_restart_for_an_upgrade_loses_no_packet(seed):
    simulation = hovering(CHAIN, [[0, 3], [3, 0]], seed, seconds=60)
    relay = simulation.hosts[1]
    simulation.run_until(30)
    relay.node.pause(8, 30)
    relay.halt(30)
    simulation.run_until(35)
    relay.boot(35, resuming=True)
    assert simulation.run().pdr == 1
    assert len(relay.node.routes) == 3


@pytest.mark.parametrize("off_s", [0.2, 20])
def test_a_node_is_reachable_within_3_s_of_a_battery_pull(off_s):
    simulation = hovering(CHAIN, [[0, 3], [3, 0]])
    simulation.run_until(30)
    simulation.hosts[3].halt(30)
    simulation.run_until(30 + off_s)
    simulation.hosts[3].boot(simulation.now)
    simulation.run_until(simulation.now + 3)
    assert all(flow.is_flowing for flow in simulation.flows)


def test_a_node_that_leaves_is_routed_around_at_once():
    wires = Wires(*map(make_node, range(4)), hears=lambda a, b: a + b != 3).run(5)
    relay = wires.nodes.pop(next_hop(wires.nodes[0], 3))
    relay.leave(wires.now)
    wires.flush(relay)
    assert next_hop(wires.run(0.1).nodes[0], 3) == wires.nodes[1].address - address(0)


def test_departed_nodes_are_forgotten():
    wires = Wires(*map(make_node, range(6))).run(5)
    full = len(wires.sent_by(0)[-1])
    del wires.nodes[2:]
    wires.run(500)
    assert list(wires.nodes[0].links.known) == [address(1)]
    assert wires.nodes[0].protocol._routes.roster.addresses == (address(0), address(1))
    assert len(wires.sent_by(0)[-1]) < full


def test_asking_why_ranks_the_candidates_and_changes_nothing():
    simulation = hovering([(0, 0), (150, 0), (300, 0), (-100, 0)], [[0, 2]])
    simulation.run_until(10)
    node = simulation.hosts[0].node
    before = pickle.dumps(node)
    why = explain_route(node, address(2), 10)
    assert pickle.dumps(node) == before
    assert why["next_hop"] == "10.77.0.2"
    assert [(each["address"], each["hops"]) for each in why["candidates"]] == [
        ("10.77.0.2", 2),
        ("10.77.0.4", None),
    ]


def test_link_expiry_time_is_when_the_pair_crosses_the_range():
    still, crossing = Forecast(0, 0, 0, 0, 0, 0, 0, 0), Forecast(0, -40, 60, 0, 10, 0, 0, 0)
    assert link_expiry(still, crossing, 100, 0) == pytest.approx(12, abs=0.01)
    assert link_expiry(still, crossing, 100, 13) == 0
    assert link_expiry(still, still, 100, 0) == np.inf


@pytest.mark.parametrize("dies_at", [2, 3.3, 5, 8])
def test_a_withdrawn_route_does_not_come_back_unless_its_node_is_heard(dies_at):
    wires = Wires(make_node(0), make_node(1)).run(dies_at)
    wires.nodes.pop()
    assert wires.run(20).nodes[0].route_changes == 2
