"""Short stories over real cores."""

from math import log

import pytest

from cores import KEY, Wires, address, in_a_line, make_node
from fanetd.core.protocols.parrot.adaptive import CaParrot
from fanetd.core.protocols.parrot.protocol import Parrot
from fanetd.core.protocols.parrot.settings import ParrotSettings
from fanetd.core.status import describe_node, explain_route
from fanetd.errors import UserError
from fanetd.recorder.snapshot import freeze, thaw
from fanetd_sitl.reproduce.ca_parrot.flights import paper_scenario
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.simulation import Simulation

both = pytest.mark.parametrize("protocol", [Parrot, CaParrot])


def swarm(protocol, count, hears=in_a_line):
    return Wires(*(make_node(index, protocol=protocol) for index in range(count)), hears=hears)


def next_hops(node):
    return {to - address(0): link.address - address(0) for to, link in node.routes.items()}


def in_a_ring(a, b):
    return (a - b) % 5 in (1, 4)


@both
def test_values_settle_at_the_discount_to_the_power_of_the_hops(protocol):
    wires = swarm(protocol, 4).run(15)
    first = wires.nodes[0]
    assert next_hops(first) == {1: 1, 2: 1, 3: 1}
    for hops in (1, 2, 3):
        (offer,) = explain_route(first, address(hops), wires.now)["candidates"]
        assert offer["score"] == pytest.approx(-log(0.8**hops), abs=1e-3)


@both
def test_a_neighbour_that_routes_through_us_is_no_candidate(protocol):
    wires = swarm(protocol, 4).run(5)
    assert list(wires.nodes[1].protocol.table.entries[address(0)]) == [address(0)]


@both
def test_a_cut_ring_routes_the_other_way_round(protocol):
    wires = swarm(protocol, 5, in_a_ring).run(8)
    assert next_hops(wires.nodes[0]) == {1: 1, 2: 1, 3: 4, 4: 4}
    wires.hears = lambda a, b: in_a_ring(a, b) and {a, b} != {0, 1}
    wires.run(7)
    assert next_hops(wires.nodes[0]) == {1: 4, 2: 4, 3: 4, 4: 4}


@both
def test_a_link_that_becomes_one_way_is_given_up(protocol):
    wires = swarm(protocol, 3, lambda a, b: True).run(5)
    wires.hears = lambda sender, receiver: (sender, receiver) != (0, 2)
    wires.run(8)
    assert next_hops(wires.nodes[0]) == {1: 1, 2: 1}


@both
def test_a_farewell_ends_routes_at_once_and_a_restarted_node_is_found_again(protocol):
    wires = swarm(protocol, 4).run(30)
    wires.nodes[3].leave(wires.now)
    wires.flush(wires.nodes[3])
    assert 3 not in next_hops(wires.nodes[2])
    wires.nodes[3] = make_node(3, wires.now, boot=1, protocol=protocol)
    wires.run(6)
    assert next_hops(wires.nodes[0])[3] == 1


def test_the_airtime_budget_leaves_the_chirp_interval_alone():
    wires = swarm(CaParrot, 10, lambda a, b: True).run(3)
    before = wires.nodes[0].hellos_sent
    assert wires.run(10).nodes[0].hellos_sent - before == pytest.approx(20, abs=1)


@pytest.mark.parametrize(("use_position", "is_seamless"), [(True, True), (False, False)])
def test_prediction_moves_a_route_before_its_link_ends(tmp_path, use_position, is_seamless):
    rows = [
        "time_s,node,x_m,y_m,z_m",
        "0,0,0,0,50",
        "0,2,100,60,50",
        "0,1,90,0,50",
        "20,1,290,0,50",
    ]
    (trace := tmp_path / "leaving.csv").write_text("\n".join(rows))
    scenario = load_scenario(
        "ca-parrot",
        motion={"file": str(trace)},
        traffic={"packets_per_s": 20},
        routing={"use_position": use_position},
        seconds=20,
    )
    result = Simulation(scenario, protocol="ca-parrot").run()
    assert result.route_changes >= 1 and (result.pdr == 1) == is_seamless


@pytest.mark.parametrize("environment", ["rural", "suburban", "urban"])
def test_the_shipped_model_knows_each_environment_in_flight(environment):
    start = "urban" if environment == "rural" else "rural"
    routing = {"parrot": {"range_m": 230, "environment": start}}
    scenario = paper_scenario(environment, seconds=10, routing=routing, traffic={"flows": []})
    simulation = Simulation(scenario, protocol="ca-parrot")
    simulation.run()
    said = [describe_node(host.node, 10.0)["protocol_state"] for host in simulation.hosts]
    assert [each["Environment"] for each in said].count(f"{environment} (classified)") >= 8

    node = simulation.hosts[0].node
    node.set_keys([KEY])
    assert next_hops(thaw(freeze(node, [KEY]), node.tracker, [KEY], ())) == next_hops(node)


def test_without_signal_strength_it_keeps_its_parameters_and_says_so():
    routing = {"parrot": {"environment": "urban"}}
    simulation = Simulation(
        load_scenario("chain", routing=routing, seconds=12), protocol="ca-parrot"
    )
    assert simulation.run().pdr > 0.95
    status = describe_node(simulation.hosts[1].node, 12.0)
    assert status["protocol_state"]["Environment"] == "urban (configured)"
    assert status["warnings"] == [
        "ca-parrot keeps its urban parameters: the radio's driver reports no signal strength"
    ]
    assert [each["state"] for each in status["neighbours"]] == ["up", "up"]


def test_without_a_model_or_a_position_it_routes_and_says_so():
    wires = swarm(CaParrot, 3).run(4)
    assert next_hops(wires.nodes[0]) == {1: 1, 2: 1}
    no_position, no_model = describe_node(wires.nodes[0], wires.now)["warnings"]
    assert "no position" in no_position and "no model" in no_model


def test_a_range_that_is_too_short_is_warned_of():
    nodes = [make_node(i, protocol=Parrot, parrot=ParrotSettings(range_m=100)) for i in range(2)]
    for index, node in enumerate(nodes):
        node.tracker.stand_at((6.4e6, index * 150.0, 0.0))
    wires = Wires(*nodes).run(40)
    assert not nodes[0].routes
    assert "beyond 100 m" in describe_node(nodes[0], wires.now)["warnings"][0]


@pytest.mark.parametrize(
    ("table", "named"),
    [
        ({"discount": 1}, "discount"),
        ({"chirp_interval_s": 2}, "horizon_s"),
        ({"gamma": 1}, "gamma"),
    ],
)
def test_bad_settings_are_refused_by_name(table, named):
    with pytest.raises(UserError, match=named):
        load_scenario("rural", routing={"parrot": table})
