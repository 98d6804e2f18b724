"""Reports, assignments and the standby offers: their layout, and what is done with bad ones."""

from contextlib import suppress
from random import Random

import pytest
from msgspec import structs

from cores import Wires, address, in_a_line, make_node
from fanetd.core.motion.state import Forecast
from fanetd.core.protocols.vertical.messages import (
    Assignment,
    Report,
    unpack_assignment,
    unpack_report,
)
from fanetd.core.protocols.vertical.planner import Duty
from fanetd.core.protocols.vertical.policies import Dqn
from fanetd.core.protocols.vertical.protocol import Vertical
from fanetd.core.protocols.vertical.standby import pack_offers, unpack_offers
from fanetd.core.settings import Routing
from fanetd.core.wire.sections import BadFrame
from fanetd.ground.desks import make_desk
from fanetd.plugins import load_stack
from mutation import MUTATIONS, mutate

A, B, C = ROSTER = tuple(map(address, range(3)))
MOTION = Forecast(0.0, 6.4e6, 100.0, 0.0, 0.0, 5.0, 0.0, 0.0)
REPORT = Report(0.0, 258, 1, 0.2, 0.4, 45.0, MOTION, {A: (1.0, 2.5), C: (0.8, None)})
ASSIGNMENT = Assignment(258, 0.5, Duty.GATEWAY, B, ROSTER, bytes([255, 1, 1]))
OFFERS = {B: (7, 0), C: (200, 1)}


def controller():
    return make_desk(load_stack("vertical"), Routing(), None, Random(1), 0.0).by_name["vertical"]


def line_of_three():
    nodes = [make_node(index, protocol=Vertical, policy=Dqn) for index in range(3)]
    return Wires(*nodes, hears=in_a_line).run(8)


def test_the_layouts():
    unplaced = structs.replace(REPORT, motion=None).pack()
    assert unplaced.hex(" ") == "01 02 01 33 66 11 94 00 02 ff 0a cc ff 82 80 e8 a4 01 04"
    assert ASSIGNMENT.pack().hex(" ") == "01 02 32 01 0a 4d 00 02 03 ff 01 01 83 80 e8 a4 01 02"
    assert pack_offers(OFFERS).hex(" ") == "02 07 00 c8 01 85 80 e8 a4 01 01"
    assert ASSIGNMENT.routes() == {B: B, C: B}


@pytest.mark.parametrize(
    ("message", "packed", "unpack"),
    [
        (REPORT, REPORT.pack(), lambda packed: unpack_report(packed, 0.0)),
        (ASSIGNMENT, ASSIGNMENT.pack(), unpack_assignment),
        (OFFERS, pack_offers(OFFERS), unpack_offers),
    ],
)
def test_a_message_is_read_whole_and_refused_cut_or_padded(message, packed, unpack):
    assert unpack(packed) == message
    for wrong in [*(packed[:size] for size in range(len(packed))), packed + b"\2"]:
        with pytest.raises(BadFrame):
            unpack(wrong)


def test_mutated_reports_never_break_a_plan():
    planner, rng, refused, routes = controller(), Random(1), 0, 0
    for step in range(MUTATIONS // 3):
        now = step * 0.02
        try:
            planner.on_report(address(rng.randrange(5)), mutate(REPORT.pack(), rng), now)
        except BadFrame:
            refused += 1
        if now >= planner.deadline:
            planner.on_timer(now)
            assert planner.describe(now)["central_fault"] is None
    for order in planner.outbox:
        routes += len(unpack_assignment(order.payload).routes())
    assert refused > MUTATIONS / 20 and routes > 100


def test_mutated_assignments_and_offers_route_only_to_neighbours_and_wear_off():
    wires, rng = line_of_three(), Random(2)
    node, seen = wires.nodes[0], set()
    for step in range(MUTATIONS // 3):
        with suppress(BadFrame):
            node.protocol.on_hello(node.links.known[B], mutate(pack_offers(OFFERS), rng), wires.now)
        with suppress(BadFrame):
            node.protocol.on_order(mutate(ASSIGNMENT.pack(), rng), wires.now)
        seen |= {(destination, link.address) for destination, link in node.routes.items()}
        if step % 50 == 0:
            wires.run(0.1)
    assert len(seen) > 5 and all(node.accepts(to) and hop == B for to, hop in seen)
    assert set(wires.run(60).nodes[0].routes) == {B, C}


def test_the_controller_plans_for_the_largest_swarm_and_takes_no_more():
    planner = controller()
    for index in range(254):
        heard = {address(n): (1.0, 30.0) for n in range(254) if 0 < abs(n - index) < 20}
        planner.on_report(address(index), structs.replace(REPORT, neighbours=heard).pack(), 0.0)
    planner.on_timer(2.0)
    assert [len(unpack_assignment(each.payload).routes()) for each in planner.outbox] == [253] * 254
    with pytest.raises(BadFrame, match="too_many_nodes"):
        planner.on_report(address(254), REPORT.pack(), 0.0)


def test_a_lost_assignment_is_sent_again_with_its_age():
    planner = controller()
    planner.on_report(B, REPORT.pack(), 1.0)
    planner.on_timer(2.0)
    first = unpack_assignment(planner.outbox.pop().payload)
    planner.on_report(B, structs.replace(REPORT, epoch=first.epoch).pack(), 2.5)
    assert not planner.outbox
    planner.on_report(B, structs.replace(REPORT, epoch=first.epoch - 1).pack(), 2.5)
    assert unpack_assignment(planner.outbox.pop().payload) == structs.replace(first, age=0.5)


def test_an_overtaken_assignment_is_ignored_but_a_restarted_controller_is_obeyed():
    wires = line_of_three()
    protocol, roles = wires.nodes[0].protocol, []
    for epoch, duty in [(0, Duty.GATEWAY), (65_535, Duty.HEAD), (40_000, Duty.MEMBER)]:
        protocol.on_order(structs.replace(ASSIGNMENT, epoch=epoch, duty=duty).pack(), wires.now)
        roles.append(protocol.role)
    assert roles == ["gateway", "gateway", "member"]
