from contextlib import suppress
from random import Random

import pytest

from cores import Wires, address, in_a_line, make_node
from fanetd.core.controllers.base import Setup
from fanetd.core.motion.state import Forecast
from fanetd.core.outputs import Send
from fanetd.core.policies.formula import Formula
from fanetd.core.protocols.clusters.measures import Factors
from fanetd.core.protocols.clusters.messages import Advert, Border, Standing, unpack_advert
from fanetd.core.protocols.clusters.reports import Report, pack_weights, unpack_weights
from fanetd.core.protocols.clusters.settings import ClusterSettings
from fanetd.core.settings import Routing
from fanetd.core.wire.sections import HELLO, MESSAGE, MOTION, BadFrame, unpack_sections
from fanetd.plugins import load_stack
from mutation import MUTATIONS, mutate

STEPS = MUTATIONS // 3
PLACE = Forecast(0, 6.4e6, 100, 0, 1, -2, 3, 0.5)
WEIGHTS = pack_weights(7, Factors(0.6, 0.1, 0.1, 0.1, 0.1))


def line(name):
    protocol, clusters = load_stack(name).protocol, ClusterSettings(epoch_s=2)
    nodes = [make_node(at, protocol=protocol, clusters=clusters, ground=at == 0) for at in range(6)]
    for index, node in enumerate(nodes):
        node.tracker.stand_at((6.4e6, 100.0 * index, 0.0))
    return Wires(*nodes, hears=in_a_line).run(8)


def sent_by(wires, index):
    gate, sender = wires.nodes[index].gate, address(index)
    frames = [send for origin, send in wires.frames if origin == sender and send.to is None]
    return [unpack_sections(gate.decrypt(send.datagram, sender)[-1]) for send in frames]


@pytest.mark.parametrize("name", ["qscr", "icra", "wca"])
def test_damaged_hellos_messages_and_orders_are_refused_or_harmless(name):
    wires, rng = line(name), Random(1)
    node, now, samples = wires.nodes[2], wires.now, {at: sent_by(wires, at) for at in (1, 3)}
    roles = set()
    for step in range(STEPS):
        now, sender = now + 0.03, rng.choice((1, 3))
        sections = dict(rng.choice(samples[sender]))
        for kind in sorted(sections.keys() & {HELLO, MESSAGE, MOTION}):
            if rng.random() < 0.5:
                sections[kind] = mutate(sections[kind], rng)
        node.receive(wires.nodes[sender].gate.seal(sections, None, now), address(sender), now)
        if step % 50 == 0 and node.protocol.controller:
            order = rng.choice((WEIGHTS, mutate(WEIGHTS, rng)))
            node.on_order(node.protocol.controller.topic, None, order, now)
        for _ in range(10):
            if node.next_deadline() <= now:
                node.on_timer(now)
        assert node.next_deadline() > now
        assert all(len(each.datagram) < 600 for each in node.take_outputs() if type(each) is Send)
        assert {link.address for link in node.routes.values()} <= {address(1), address(3)}
        roles.add(node.protocol.role)
    assert node.dropped["malformed"] > STEPS / 20 and "leader" in roles


def test_a_leader_at_the_edge_of_what_the_wire_holds_is_refused():
    """Its members pass its position on, by when it would have flown past that edge."""
    wires = line("qscr")
    hello = [each for each in sent_by(wires, 1) if MOTION in each][-1]
    hello[MOTION] = Forecast(0, 21_474_836, 0, 0, 300, 0, 0, 0).pack(0)
    wires.nodes[2].receive(wires.nodes[1].gate.seal(hello, None, 8), address(1), 8)
    assert wires.nodes[2].dropped["malformed"] == 1


@pytest.mark.parametrize("name", ["qscr", "icra"])
def test_damaged_reports_leave_a_table_that_can_be_restored(name):
    rng = Random(1)
    learner = load_stack(name).protocol.controller(Setup(Routing(), Formula, rng), 0)
    for _ in range(STEPS // 25):
        learner.on_timer(0)
        epoch, _ = unpack_weights(learner.outbox.pop().payload)
        for _ in range(25):
            leader = address(rng.randrange(5))
            report = Report(epoch, Factors(0.5, 1, 0, 1, 1), 1, leader, 0, 200, PLACE)
            with suppress(BadFrame):
                learner.on_report(address(rng.randrange(5)), mutate(report.pack(0), rng), 0)
    assert learner.updates > STEPS / 250
    learner.restore(learner.save())


def test_an_advert_crosses_the_wire_whole_or_sheds_its_lists_to_fit():
    scattered = tuple(address(3 * each) for each in range(80))
    borders = tuple(Border(address(each), PLACE, 2.25) for each in range(8))
    advert = Advert(Standing(0.5, address(1), True, True), 0.5, PLACE, borders, (9,), scattered)
    assert unpack_advert(advert.pack(1000, 0), 0) == advert
    for room in range(34, 320):
        assert len(packed := advert.pack(room, 0)) <= room
        assert unpack_advert(packed, 0).standing == advert.standing
    for length in range(34 + 8 * 24 + 1):
        with pytest.raises(BadFrame):
            unpack_advert(advert.pack(1000, 0)[:length], 0)
