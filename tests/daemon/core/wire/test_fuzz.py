"""Seeded mutations of valid frames."""

import pickle
from ipaddress import IPv4Network
from random import Random

from cores import Wires, address, in_a_line, make_node
from fanetd.core.outputs import Pin, Send, SetRoute
from fanetd.core.wire.addresses import MAX_NODES
from fanetd.core.wire.sections import unpack_sections
from fanetd_sitl.addressing import MESH
from mutation import MUTATIONS, mutate

ACCEPTED = IPv4Network("192.168.0.0/16")


def swarm():
    """Large enough for partial tables, with positions, prefixes and probes on the air."""
    nodes = [make_node(0, accept=[str(ACCEPTED)]), make_node(1, announce=["192.168.7.0/24"])]
    nodes += [make_node(index) for index in range(2, 22)]
    for index, node in enumerate(nodes):
        node.tracker.stand_at((6.4e6, index * 100.0, 0.0))
    return Wires(*nodes, hears=in_a_line).run(8)


def test_without_the_key_nothing_changes():
    wires, rng = swarm(), Random(1)
    node, frames = wires.nodes[0], wires.sent_by(1)
    node.dropped.clear()
    before = pickle.dumps(node)
    for _ in range(MUTATIONS):
        node.receive(mutate(rng.choice(frames), rng), address(rng.choice((1, 1, 9))), wires.now)
    assert node.dropped.total() == MUTATIONS
    assert node.take_outputs() == []
    node.dropped.clear()
    assert pickle.dumps(node) == before


def test_with_the_key_no_route_leaves_the_accepted_prefixes_and_nothing_grows():
    wires, rng = swarm(), Random(2)
    node, gate = wires.nodes[0], wires.nodes[1].gate
    samples = [
        unpack_sections(node.gate.decrypt(send.datagram, sender)[-1])
        for sender, send in wires.frames
        if sender == address(1) and send.to in (None, address(0))
    ]
    now, routes, sizes = wires.now, 0, []
    for step in range(MUTATIONS):
        now += 0.002 if step % 50 else rng.expovariate(3)
        sections = dict(rng.choice(samples))
        kind = rng.choice([*sections, *sections, rng.randrange(16)])
        sections[kind] = mutate(sections.get(kind, b""), rng)
        node.receive(gate.seal(sections, None, now), address(1), now)
        if node.next_deadline() <= now:
            node.on_timer(now)
            assert node.next_deadline() > now
        for output in node.take_outputs():
            if isinstance(output, SetRoute):
                routes += 1
                network = IPv4Network((output.prefix, output.length))
                assert network.subnet_of(MESH) or network.subnet_of(ACCEPTED)
                assert output.next_hop in (None, address(1))
            elif isinstance(output, Pin):
                assert output.address == address(1)
            elif isinstance(output, Send):
                assert len(output.datagram) <= 1472
        if step % (MUTATIONS // 10) == 0:
            sizes.append(len(pickle.dumps(node)))
    assert routes > 100 and node.dropped["malformed"] > MUTATIONS / 20
    assert len(node.routes) < MAX_NODES
    assert max(sizes) < 200_000
