from random import Random

import pytest
from pytest import approx

from cores import Wires, address, in_a_line, make_node
from fanetd.core.protocols.geographic.tables import pack_table, unpack_tables
from fanetd.core.status import describe_node, explain_route
from fanetd.core.wire.sections import BadFrame
from fanetd.plugins import load_stack
from fanetd.recorder.snapshot import freeze, thaw
from fanetd_sitl import Simulation, load_scenario

PROTOCOLS = ["gpsr", "qgeo", "q-proposed"]
# Both of node 0's neighbours are further from node 5 than it is, and only one leads there.
VOID = [(0, 0), (-60, 190), (90, 330), (290, 330), (440, 190), (500, 0), (-60, -190)]


def line(name, count=4, placed=True):
    protocol = load_stack(name).protocol
    nodes = [make_node(at, protocol=protocol, ground=at == 0) for at in range(count)]
    for index, node in enumerate(nodes if placed else []):
        node.tracker.stand_at((6.4e6, 100.0 * index, 0.0))
    return Wires(*nodes, hears=in_a_line).run(30)


def next_hops(node):
    return {to - address(0): link.address - address(0) for to, link in node.routes.items()}


def fly(name, places, flows, **traffic):
    motion = {"kind": "fixed", "positions": [[x, y, 50] for x, y in places]}
    traffic |= {"flows": flows}
    scenario = load_scenario("rural", motion=motion, seconds=30, traffic=traffic)
    return Simulation(scenario, protocol=name).run()


@pytest.mark.parametrize("name", PROTOCOLS)
def test_routes_go_to_every_node_and_are_withdrawn_at_a_dead_end(name):
    wires = line(name)
    assert next_hops(wires.nodes[3]) == {0: 2, 1: 2, 2: 2}
    assert next_hops(wires.nodes[1]) == {0: 0, 2: 2, 3: 2}
    del wires.nodes[2]
    assert next_hops(wires.run(6).nodes[1]) == {0: 0}


@pytest.mark.parametrize("name", PROTOCOLS)
def test_without_positions_it_reaches_its_neighbours_and_says_why(name):
    wires = line(name, placed=False)
    assert next_hops(wires.nodes[1]) == {0: 0, 2: 2}
    assert "no position" in describe_node(wires.nodes[1], wires.now)["warnings"][0]


@pytest.mark.parametrize("name", PROTOCOLS)
def test_why_scores_only_the_neighbours_that_make_progress_and_the_node_can_be_recorded(name):
    wires = line(name)
    node = thaw(freeze(wires.nodes[2], []), wires.nodes[2].tracker, [], [])
    best, other = explain_route(node, address(0), wires.now)["candidates"]
    assert (best["address"], other["score"]) == ("10.77.0.2", None)
    assert best["score"] < 0


def test_gpsr_walks_round_a_void_that_its_routes_cannot_pass():
    by_packet = fly("gpsr", VOID, [[0, 5]])
    assert by_packet.pdr > 0.95 and by_packet.mean_hops >= 5
    assert fly("gpsr", VOID, [[0, 5]], per_packet=False).pdr == 0


def test_gpsr_drops_a_packet_once_it_has_toured_the_face():
    motion = {"kind": "fixed", "positions": [[0, 0, 50], [150, 0, 50], [75, 140, 50], [350, 0, 50]]}
    faults = [{"node": 3, "at_s": 10}]
    scenario = load_scenario("rural", motion=motion, faults=faults, traffic={"flows": [[0, 3]]})
    simulation, paths = Simulation(scenario, protocol="gpsr"), []
    simulation.run_until(20)
    simulation.on_forward = lambda packet, node, hop, now: paths.append(packet.path) or hop
    simulation.run_until(20.3)
    assert paths[-1] == [0, 1, 2, 0, 1]


def test_qgeo_learns_the_discounted_value_of_the_line():
    wires = line("qgeo")
    node = wires.nodes[2]
    link, q = node.routes[address(0)], node.protocol.q[address(0)]
    assert q[link] == approx(100 / node.protocol.range_m * link.hello_chance + 6, abs=0.1)
    node.protocol.on_acknowledgement(link, address(0), None, wires.now)
    assert q[link] == approx(0.4 * 6.5 - 6, abs=0.25)


def test_q_proposed_learns_from_the_depot_outwards_and_from_dead_ends():
    wires = line("q-proposed")

    def learned(index, neighbour):
        q = wires.nodes[index].protocol.q[address(0)]
        return [value for (_, at), value in q.items() if at == address(neighbour)][-1]

    assert learned(1, 0) == approx(5, abs=0.05)
    assert 0.7 * 5 + 2 / 3 < learned(2, 1) < 0.7 * 5 + 1
    wires.hears = lambda a, b: in_a_line(a, b) and 0 not in (a, b)
    wires.run(20)
    assert learned(2, 1) == approx(-5, abs=0.1)


@pytest.mark.parametrize("name", ["qgeo", "q-proposed"])
def test_learning_avoids_a_dead_end_that_greed_walks_into(name):
    places = [(0, 0), (140, -60), (70, 180), (260, 220), (430, 170), (520, 0)]
    assert fly(name, places, [[0, 5]], per_packet=False).pdr > 0.9
    assert fly("gpsr", places, [[0, 5]], per_packet=False).pdr == 0


def test_a_table_keeps_its_first_entries_when_room_is_short():
    table = {address(0) + 1000 * place: place for place in reversed(range(200))}
    packed = pack_table(table, 100)
    (kept,) = unpack_tables(packed, 1)
    assert len(packed) <= 100 and len(kept) >= 25
    assert kept == dict(list(table.items())[: len(kept)])


@pytest.mark.parametrize("name", ["qgeo", "q-proposed"])
def test_a_damaged_hello_is_refused_or_harmless(name):
    wires, rng = line(name), Random(1)
    protocol, link = wires.nodes[2].protocol, wires.nodes[2].links.live[0]
    payload = wires.nodes[1].protocol.hello(1000, wires.now)
    for damaged in [payload[:length] for length in range(len(payload))] + [payload + b"\0"]:
        with pytest.raises(BadFrame):
            protocol.on_hello(link, damaged, wires.now)
    for _ in range(500):
        mutated = bytearray(payload)
        mutated[rng.randrange(len(payload))] = rng.randrange(256)
        try:
            protocol.on_hello(link, bytes(mutated), wires.now)
        except BadFrame:
            continue
        assert len(protocol.hello(1000, wires.now)) < 100
