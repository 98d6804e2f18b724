from math import exp

import pytest
from pytest import approx

from cores import Wires, address, in_a_line, make_node
from fanetd.core.motion.state import Fix
from fanetd.core.protocols.clusters.settings import ClusterSettings
from fanetd.core.status import describe_node, explain_route
from fanetd.plugins import load_stack
from fanetd.recorder.snapshot import freeze, thaw

PROTOCOLS = ["qscr", "icra", "wca"]
BY_ENERGY = ClusterSettings(epoch_s=2, fixed_weights=(1, 0, 0, 0, 0))


def drone(index, name="qscr", battery=1.0, place=None, clusters=BY_ENERGY, **more):
    node = make_node(
        index, protocol=load_stack(name).protocol, clusters=clusters, assumed_range_m=150, **more
    )
    node.on_battery(battery, 0)
    if place:
        node.tracker.stand_at((6.4e6, *place))
    return node


def line(batteries, name="qscr", **more):
    nodes = [drone(at, name, each, (100.0 * at, 0), **more) for at, each in enumerate(batteries)]
    return Wires(*nodes, hears=in_a_line).run(12)


def huddle(batteries, name="qscr"):
    return Wires(*[drone(at, name, each, (10.0 * at, 0)) for at, each in enumerate(batteries)])


def leaders(wires):
    return [node.protocol.election.leader - address(0) for node in wires.nodes]


def path(wires, source, sink):
    by_address, hops = {node.address: node for node in wires.nodes}, [address(source)]
    while hops[-1] != address(sink):
        link = by_address[hops[-1]].routes.get(address(sink))
        if not link:
            return None
        assert link.address not in hops
        hops.append(link.address)
    return [each - address(0) for each in hops]


def test_the_highest_merit_leads_and_the_lowest_address_wins_a_tie():
    assert leaders(huddle([0.5, 0.9, 0.7]).run(5)) == [1, 1, 1]
    assert leaders(huddle([0.5, 0.9, 0.9]).run(3)) == [1, 1, 1]


def test_a_node_whose_betters_have_joined_elsewhere_leads_itself():
    assert leaders(line([0.9, 0.7, 0.5])) == [0, 0, 2]


def test_a_node_between_two_leaders_joins_the_better_and_is_its_gateway():
    wires = line([0.5, 0.8, 0.5, 0.9, 0.5])
    assert leaders(wires) == [1, 1, 3, 3, 3]
    roles = [node.protocol.role for node in wires.nodes]
    assert roles == ["member", "leader", "gateway", "leader", "member"]


def test_a_leader_appoints_one_gateway_for_each_adjacent_cluster():
    places = [(0, 0), (100, 20), (100, -20), (200, 0)]
    nodes = [drone(at, "qscr", [0.9, 0.5, 0.5, 0.8][at], places[at]) for at in range(4)]
    Wires(*nodes, hears=lambda a, b: {a, b} != {0, 3}).run(12)
    assert sorted(node.protocol.role for node in nodes[1:3]) == ["gateway", "member"]


@pytest.mark.parametrize(("name", "leader"), [("qscr", 1), ("icra", 0)])
def test_only_qscr_hands_the_lead_on_and_only_for_a_clear_gain(name, leader):
    wires = huddle([0.9, 0.8, 0.5], name).run(5)
    wires.nodes[0].on_battery(0.77, 0)
    assert leaders(wires.run(6)) == [0, 0, 0]
    wires.nodes[0].on_battery(0.7, 0)
    wires.changes.clear()
    assert leaders(wires.run(6)) == [leader] * 3
    assert wires.changes == []  # no route was withdrawn meanwhile


@pytest.mark.parametrize("name", PROTOCOLS)
def test_members_replace_a_leader_that_falls_silent(name):
    wires = huddle([0.9, 0.8, 0.7, 0.6], name).run(5)
    (lost,) = set(leaders(wires))
    del wires.nodes[lost]
    (successor,) = set(leaders(wires.run(8)))
    assert successor != lost
    assert all(path(wires, node.address - address(0), lost) is None for node in wires.nodes)


@pytest.mark.parametrize("name", ["icra", "wca"])
def test_a_newcomer_joins_without_an_election(name):
    wires = huddle([0.6, 0.5], name).run(5)
    leader, opened_at = leaders(wires)[0], wires.nodes[0].protocol.election.opened_at
    wires.nodes.append(drone(2, name, 1.0, (20, 0), now=wires.now))
    assert leaders(wires.run(5)) == [leader] * 3
    assert wires.nodes[0].protocol.election.opened_at == opened_at


def test_wca_elects_the_node_nearest_the_ideal_degree():
    nodes = [drone(at, "wca", place=(10.0 * at, 0)) for at in range(6)]
    assert leaders(Wires(*nodes, hears=lambda a, b: 4 in (a, b)).run(6)) == [4] * 6


def test_the_ground_node_does_not_lead_while_a_drone_can():
    wires = Wires(drone(0, place=(0, 0), ground=True), drone(1, battery=0.1, place=(10, 0)))
    assert leaders(wires.run(5)) == [1, 1]


def test_the_leader_sets_the_hello_interval_and_shortens_it_as_its_members_turn_away():
    wires, places = Wires(drone(0), drone(1, battery=0.5)), [0.0, 0.0]

    def fly(seconds, *speeds):
        for _ in range(10 * seconds):
            for index, (node, speed) in enumerate(zip(wires.nodes, speeds, strict=True)):
                node.tracker.observe(Fix(wires.now, (6.4e6, places[index], 0), (0, speed, 0)))
                places[index] += speed / 10
            wires.run(0.1)
        return [node.protocol.interval_s for node in wires.nodes]

    assert fly(8, 6, 6) == approx([exp(-6 / 30)] * 2, abs=0.01)
    assert fly(5, 6, -6) == [0.25, 0.25]
    before = wires.nodes[1].hellos_sent
    fly(2, 6, -6)
    assert wires.nodes[1].hellos_sent - before in (7, 8, 9)


@pytest.mark.parametrize("name", PROTOCOLS)
def test_with_no_ground_node_every_node_reaches_every_other_across_clusters(name):
    wires = line([1.0] * 7, name, clusters=ClusterSettings()).run(6)
    assert len(set(leaders(wires))) > 1
    for source, sink in [(0, 6), (6, 0), (1, 4), (5, 2)]:
        assert len(path(wires, source, sink)) == abs(source - sink) + 1


def test_a_void_is_a_dead_end_and_not_a_loop():
    # A horseshoe, whose ends are closer to each other than the middle is to either.
    places = [(0, 0), (0, 120), (0, 240), (100, 300), (200, 240), (200, 120), (200, 0)]
    nodes = [drone(at, "qscr", 0.5 if at % 3 else 0.9, place) for at, place in enumerate(places)]
    wires = Wires(*nodes, hears=in_a_line).run(15)
    assert leaders(wires) == [0, 0, 3, 3, 3, 6, 6]
    assert path(wires, 0, 6) is None and nodes[0].protocol.dead_ends > 0
    assert path(wires, 3, 6) == [3, 4, 5, 6]


def test_without_positions_a_cluster_still_routes_within_itself():
    wires = Wires(*[drone(at, battery=[0.5, 0.9, 0.5][at]) for at in range(3)], hears=in_a_line)
    assert path(wires.run(8), 0, 2) == [0, 1, 2]
    assert "no position" in describe_node(wires.nodes[0], wires.now)["warnings"][0]


@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_recorded_node_can_say_why_it_chose_a_next_hop(name):
    wires = line([1.0] * 7, name, clusters=ClusterSettings())
    node = thaw(freeze(wires.nodes[2], []), wires.nodes[2].tracker, [], [])
    why = explain_route(node, address(6), wires.now)
    best, other = why["candidates"]
    assert best["address"] == why["next_hop"] == "10.77.0.4"
    assert best["score"] in (approx(200, abs=1), approx(300, abs=1)) and other["score"] is None
