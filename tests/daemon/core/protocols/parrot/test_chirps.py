import struct
from contextlib import suppress
from math import inf, nan
from random import Random

import pytest

from cores import Wires, address, in_a_line, make_node
from fanetd.core.motion.state import Forecast
from fanetd.core.outputs import Send
from fanetd.core.protocols.parrot.adaptive import CaParrot
from fanetd.core.protocols.parrot.chirps import Chirp, Sender, pack_chirps, unpack_chirps
from fanetd.core.protocols.parrot.protocol import Parrot
from fanetd.core.wire.sections import BadFrame

SENDER = Sender(0.2, Forecast(0.0, 6.4e6, 100.0, 0.0, 0.0, 5.0, 0.0, 0.0))
CHIRPS = [Chirp(address(2), address(2), 0.5, 7, 31), Chirp(address(3), address(2), 0.25, 9, 30)]
(PAYLOAD,) = pack_chirps(SENDER, CHIRPS, 1400, 0.0)


def test_the_layout():
    (packed,) = pack_chirps(Sender(1.0, None), CHIRPS[:1], 1400, 0.0)
    assert packed.hex(" ") == "ff 00 0a 4d 00 03 0a 4d 00 03 3f 00 00 00 00 07 1f"
    assert unpack_chirps(PAYLOAD, 0.0) == (SENDER, CHIRPS)


def test_many_chirps_are_split_over_frames():
    payloads = pack_chirps(SENDER, CHIRPS * 126, 1400, 0.0)
    assert len(payloads) == 3 and max(map(len, payloads)) <= 1400
    assert [each for part in payloads for each in unpack_chirps(part, 0.0)[1]] == CHIRPS * 126


def test_a_cut_or_padded_payload_is_refused():
    one_chirp = len(PAYLOAD) - 15
    for payload in [PAYLOAD[:size] for size in range(len(PAYLOAD)) if size != one_chirp]:
        with pytest.raises(BadFrame):
            unpack_chirps(payload, 0.0)
    for extra in range(1, 20):
        with pytest.raises(BadFrame):
            unpack_chirps(PAYLOAD + bytes(extra), 0.0)


@pytest.mark.parametrize(
    ("value", "ttl"), [(nan, 1), (inf, 1), (-0.1, 1), (1.1, 1), (0.5, 0), (0.5, 33)]
)
def test_an_impossible_chirp_is_refused(value, ttl):
    with pytest.raises(BadFrame):
        unpack_chirps(b"\xff\0" + struct.pack("!IIfHB", 1, 2, value, 3, ttl), 0.0)


@pytest.mark.parametrize("protocol", [Parrot, CaParrot])
def test_mutated_chirps_raise_only_bad_frames(protocol):
    nodes = [make_node(index, protocol=protocol) for index in range(3)]
    for index, node in enumerate(nodes):
        node.tracker.stand_at((6.4e6, index * 100.0, 0.0))
    wires, rng, node = Wires(*nodes, hears=in_a_line).run(3), Random(1), nodes[1]
    for _ in range(100):
        for _ in range(30):
            payload = bytearray(PAYLOAD)
            for _ in range(rng.choice((1, 2, 6))):
                payload[rng.randrange(len(payload))] = rng.choice((0, 255, rng.randrange(256)))
            with suppress(BadFrame):
                node.protocol.on_message(node.links.known[address(0)], bytes(payload), wires.now)
        wires.run(0.05)
    assert len(node.routes) > 5 and all(map(node.accepts, node.routes))
    assert all(len(send.datagram) <= 1472 for _, send in wires.frames if isinstance(send, Send))
    wires.run(10)
    assert set(node.routes) == {address(0), address(2)}
