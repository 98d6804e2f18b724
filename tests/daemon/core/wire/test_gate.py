from cores import KEY, OTHER_KEY, Wires, address, make_node
from fanetd.core.wire import envelope, gate


def pair():
    wires = Wires(make_node(0), make_node(1)).run(3)
    assert [list(node.routes) for node in wires.nodes] == [[address(1)], [address(0)]]
    return wires


def play(frames, node, now, source=1):
    for datagram in frames:
        node.receive(datagram, address(source), now)
    return [output for output in node.take_outputs() if not hasattr(output, "datagram")]


def test_a_node_with_another_key_is_never_a_neighbour():
    wires = Wires(make_node(0), make_node(1, keys=[OTHER_KEY])).run(5)
    assert wires.changes == []
    assert wires.nodes[0].dropped == {"other_key": len(wires.sent_by(1))}


def test_replayed_frames_are_refused():
    wires = pair()
    node, recorded = wires.nodes[0], wires.sent_by(1)
    node.dropped.clear()
    assert play(recorded, node, wires.now) == []
    assert node.dropped == {"replayed": len(recorded)}


def test_replayed_frames_are_refused_after_the_receiver_reboots():
    wires = pair()
    rebooted = make_node(0, boot=1)
    Wires(rebooted).run(1)
    assert play(wires.sent_by(1), rebooted, 1) == []
    assert rebooted.dropped == {"unproven": len(wires.sent_by(1))}
    assert not rebooted.links.known


def test_frames_that_were_never_heard_cannot_be_played_later():
    wires = pair()
    wires.hears, wires.frames = lambda a, b: False, []
    withheld = wires.run(2).sent_by(1)
    node = wires.run(20).nodes[0]
    node.dropped.clear()
    assert play(withheld, node, wires.now) == []
    assert node.dropped == {"delayed": len(withheld)}
    assert not node.links.live


def test_an_earlier_boot_cannot_displace_the_present_one():
    wires = Wires(make_node(0), make_node(1)).run(0.3)
    earlier = wires.sent_by(1)
    wires.nodes[1] = make_node(1, now=wires.now, boot=1)
    node = wires.run(0.5).nodes[0]
    play(earlier, node, wires.now)
    node.dropped.clear()
    assert wires.run(3).nodes[0].dropped == {}


def test_a_frame_opens_only_under_its_sender_and_receiver():
    wires = pair().run(10)
    unicasts = [send.datagram for sender, send in wires.frames if send.to == address(0)]
    stranger = make_node(2)
    play(wires.sent_by(1)[:1], stranger, 0, source=3)
    play(unicasts[:1], stranger, 0)
    assert stranger.dropped == {"bad_seal": 2}


def test_a_neighbour_that_comes_back_needs_no_new_handshake():
    wires = pair()
    wires.hears = lambda a, b: False
    assert wires.run(200).nodes[0].routes == {}
    wires.hears = lambda a, b: True
    wires.nodes[0].dropped.clear()
    assert address(1) in wires.run(1).nodes[0].routes
    assert wires.nodes[0].dropped == {}


def test_nonces_never_repeat_across_nodes_restarts_or_a_full_counter(monkeypatch):
    monkeypatch.setattr(gate, "LAST_STAMP", 4000)
    wires = pair()
    wires.nodes[1] = make_node(1, now=wires.now, boot=1)
    wires.run(30)
    nonces = [send.datagram[envelope.NONCE] for _, send in wires.frames]
    assert len(set(nonces)) == len(nonces)
    assert len({nonce[: envelope.BOOT_BYTES] for nonce in nonces}) > 10
    assert address(1) in wires.nodes[0].routes


def test_clocks_that_are_years_apart_do_not_matter():
    early, late, offset = make_node(0), make_node(1, now=1e9), 1e9
    for step in range(300):
        for node, other, now in ((early, late, step / 100), (late, early, step / 100 + offset)):
            node.on_timer(now)
            for output in node.take_outputs():
                if hasattr(output, "datagram"):
                    other.receive(
                        output.datagram, node.address, step / 100 + offset * (other is late)
                    )
    assert early.routes and late.routes


def test_a_key_change_in_three_steps_drops_no_frame():
    wires = pair()
    wires.changes.clear()
    for node in wires.nodes:
        node.dropped.clear()
    for keys in ([KEY, OTHER_KEY], [OTHER_KEY, KEY], [OTHER_KEY]):
        for node in wires.nodes:
            node.set_keys(keys)
            wires.run(2)
    assert wires.changes == []
    assert [node.dropped for node in wires.nodes] == [{}, {}]


def test_each_kind_of_bad_frame_is_counted_by_its_reason():
    wires = pair()
    node, good = wires.nodes[0], wires.sent_by(1)[-1]
    node.dropped.clear()
    play([good[:20], b"\x09" + good[1:], good[:-1], good + b"!"], node, wires.now)
    play([good], node, wires.now, source=5000)
    assert node.dropped == {"too_short": 1, "other_version": 1, "bad_seal": 2, "outside_mesh": 1}
