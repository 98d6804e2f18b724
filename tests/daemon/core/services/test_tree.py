from random import Random

import pytest

from cores import KEY, Wires, address, in_a_line, make_node
from echo_protocol import TOPIC, Echo
from fanetd.core.outputs import Report
from fanetd.core.services import tree
from fanetd.core.services.ancestry import Place, unpack_place
from fanetd.core.wire import pieces
from fanetd.core.wire.sections import BadFrame
from fanetd.recorder.snapshot import freeze, thaw


def swarm(count, hears=in_a_line, ground=(0,)):
    nodes = [make_node(each, protocol=Echo, ground=each in ground) for each in range(count)]
    return Wires(*nodes, hears=hears).run(6)


def depths(wires):
    return [node.tree.hops for node in wires.nodes]


def reports(wires):
    return [(at, each) for at, each in wires.changes if isinstance(each, Report)]


def order(wires, to, payload):
    wires.nodes[0].on_order(TOPIC, to, payload, wires.now)
    wires.run(2)
    return [node.protocol.orders for node in wires.nodes]


def ring_of(count):
    return lambda a, b: (a - b) % count in (1, count - 1)


def test_each_node_finds_its_fewest_hops():
    wires = swarm(7, ring_of(7))
    assert depths(wires) == [0, 1, 2, 3, 3, 2, 1]
    assert wires.nodes[4].tree.parent(wires.now).address == address(5)
    wires.hears = in_a_line
    assert depths(wires.run(10)) == [0, 1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("size", [0, 1, 1429, 5000, pieces.MAX_PAYLOAD_BYTES])
def test_payloads_of_any_size_cross_three_hops_both_ways_with_no_routes(size):
    wires, payload = swarm(4), Random(size).randbytes(size)
    assert wires.nodes[3].tree.report(TOPIC, payload, wires.now)
    assert reports(wires.run(2)) == [(address(0), Report(TOPIC, address(3), payload))]
    assert order(wires, address(3), payload) == [[], [], [], [payload]]
    assert not any(node.routes for node in wires.nodes)
    assert max(len(send.datagram) for _, send in wires.frames) <= 1472


def test_a_payload_past_the_limit_is_a_mistake():
    with pytest.raises(ValueError, match="at most 32000"):
        make_node(0, protocol=Echo).tree.report(TOPIC, bytes(32_001), 0.0)


def test_a_flood_reaches_each_node_once_and_each_repeats_it_once():
    wires = swarm(6, ring_of(6))
    spent = wires.nodes[3].budget.spent
    assert order(wires, None, bytes(1000)) == [[bytes(1000)]] * 6
    assert len([send for _, send in wires.frames if 1040 < len(send.datagram) < 1060]) == 6
    assert wires.nodes[3].budget.spent - spent > 1000 * 8 / 6e6


def test_an_order_follows_the_last_report_and_is_flooded_without_one():
    wires = swarm(6, ring_of(6))

    def carriers():
        wires.frames.clear()
        assert order(wires, address(2), bytes(777))[2].pop() == bytes(777)
        return {sender for sender, send in wires.frames if 800 < len(send.datagram) < 850}

    assert carriers() == {address(each) for each in (0, 1, 3, 4, 5)}
    wires.nodes[2].tree.report(TOPIC, b"here", wires.now)
    wires.run(0.1)
    assert carriers() == {address(0), address(1)}


def test_topics_are_kept_apart():
    wires, heard = swarm(3), []
    wires.nodes[2].tree.join(7, lambda payload, now: heard.append(payload))
    wires.nodes[0].on_order(7, None, b"seven", wires.now)
    assert order(wires, None, b"own") == [[b"own"]] * 3
    assert heard == [b"seven"]


def test_a_loop_that_loses_the_ground_does_not_count_to_infinity():
    wires = swarm(5, lambda a, b: {a, b} == {0, 1} or (a and b))
    wires.hears = lambda a, b: a and b
    deepest = max(hops or 0 for _ in range(600) for hops in depths(wires.run(0.1)))
    assert deepest <= 2
    assert depths(wires) == [0, None, None, None, None]
    assert not wires.nodes[3].tree.report(TOPIC, b"lost", wires.now)


def test_parents_never_loop_while_links_come_and_go():
    rng, wires = Random(1), swarm(8)
    attached = 0
    for _ in range(25):
        links = {frozenset(rng.sample(range(8), 2)) for _ in range(11)}
        wires.hears = lambda a, b, links=links: frozenset((a, b)) in links
        for _ in range(20):
            wires.run(0.15)
            parents = {node.address: node.tree.parent(wires.now) for node in wires.nodes}
            for at in parents:
                for _ in range(8):
                    at = parents[at].address if parents[at] else at
                assert parents[at] is None
                attached += at == address(0)
    assert attached > 25 * 20 * 8 / 2


def test_a_restarted_ground_node_is_followed_again_at_once():
    wires = swarm(4).run(30)
    wires.nodes[0] = make_node(0, wires.now, boot=1, protocol=Echo, ground=True)
    wires.run(4).nodes[3].tree.report(TOPIC, b"again", wires.now)
    assert len(reports(wires.run(0.5))) == 1


def test_the_lowest_ground_node_is_the_root_and_the_next_stands_in():
    wires = swarm(4, ground=(0, 3))
    assert depths(wires) == [0, 1, 2, 3]
    wires.hears = lambda a, b: a and b and in_a_line(a, b)
    assert depths(wires.run(15)) == [0, 2, 1, 0]


def test_too_much_is_dropped_and_counted_and_the_hellos_keep_their_pace():
    wires = swarm(2)
    node = wires.nodes[1]
    hellos, spent = node.hellos_sent, node.budget.spent
    for _ in range(100):
        node.tree.report(TOPIC, bytes(30_000), wires.now)
    wires.run(5)
    assert node.dropped["tree_congested"] > 2000
    assert 0.05 < node.budget.spent - spent < 2.2 * tree.AIRTIME_SHARE
    assert node.hellos_sent - hellos >= 9


def test_a_node_in_a_tree_can_be_recorded():
    node = swarm(3).nodes[1]
    copy = thaw(freeze(node, [KEY]), node.tracker, [KEY], ["echo_protocol"])
    copy.on_order(TOPIC, copy.address, b"x", 7.0)
    assert (copy.protocol.orders, node.protocol.orders) == ([b"x"], [])


def test_unfinished_payloads_are_bounded():
    joiner, halves = pieces.Joiner(), []
    for serial in range(pieces.MAX_UNFINISHED + 1):
        halves.append(pieces.cut(pieces.UP, 1, 1, serial, bytes(2000), 1400))
        assert joiner.add(halves[-1][0], 0.0) is None
    assert joiner.add(halves[-1][1], 0.0) == bytes(2000)
    assert joiner.add(halves[0][1], 0.0) is None


def test_damaged_sections_raise_only_bad_frame():
    wires, rng = swarm(2), Random(1)
    node, link = wires.nodes[0], wires.nodes[0].links.live[0]
    piece = pieces.cut(pieces.UP, TOPIC, address(1), 5, b"content", 100)[0].pack()
    place = Place(address(0), 1, 1).pack()
    assert unpack_place(place) == Place(address(0), 1, 1)
    refused = 0
    for read, whole in ((node.tree.on_message, piece), (node.tree.on_hello, place)):
        cuts = [whole[:size] for size in range(len(whole))] + [whole + b"x"]
        for damaged in cuts + [
            bytes(rng.randrange(256) if rng.random() < 0.2 else each for each in whole)
            for _ in range(300)
        ]:
            try:
                read(link, damaged, wires.now)
            except BadFrame:
                refused += 1
            wires.run(0.001)
    assert refused > 20
