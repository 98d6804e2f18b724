from math import dist
from random import Random

import pytest

from cores import Wires, address, in_a_line, make_node
from fanetd.core.motion.state import Forecast
from fanetd.core.protocols.base import Protocol
from fanetd.core.services.locations import Locations
from fanetd.core.wire.sections import BadFrame


class Gossip(Protocol):
    name = "gossip"
    airtime_ms_per_s = 10

    def __init__(self, node):
        super().__init__(node)
        self.locations = node.add_service(Locations(node))

    def hello(self, room, now):
        return b""

    def on_hello(self, link, payload, now):
        pass


def place(index):
    return 4e6, -3e6 + 100.0 * index, -3.9e6


def standing(index, at=None, **options):
    node = make_node(index, protocol=Gossip, ground=index == 0, **options)
    node.tracker.stand_at(at or place(index))
    return node


def line(count):
    return Wires(*map(standing, range(count)), hears=in_a_line).run(10)


def test_every_node_learns_where_all_are_and_which_is_the_ground():
    wires = line(6)
    locations = wires.nodes[5].protocol.locations
    known = locations.known(wires.now)
    assert {at: each.position_at(wires.now) for at, each in known.items()} == {
        address(index): place(index) for index in range(5)
    }
    assert locations.ground(wires.now) == [address(0)]


def test_a_flight_is_followed_from_three_hops_away():
    wires = line(4)
    flight = Forecast(wires.now, *place(3), 12.0, -5.0, 0.0, 1.0)
    wires.nodes[3].tracker.forecast = lambda now: flight
    wires.run(8)
    heard = wires.nodes[0].protocol.locations.find(address(3), wires.now)
    assert dist(heard.position_at(wires.now), flight.position_at(wires.now)) < 2


def test_a_lost_drone_is_forgotten_though_its_record_echoes_but_the_ground_is_not():
    wires = line(5)
    del wires.nodes[4], wires.nodes[0]
    wires.run(65)
    locations = wires.nodes[1].protocol.locations
    assert set(locations.known(wires.now)) == {address(0), address(1), address(3)}
    assert locations.find(address(0), wires.now + 3600).position_at(0) == place(0)


def test_a_restarted_node_is_believed_at_once():
    wires = line(4)
    wires.nodes[0] = standing(0, at=place(9), now=wires.now, boot=1)
    wires.run(3)
    assert wires.nodes[3].protocol.locations.find(address(0), wires.now).position_at(0) == place(9)


def test_a_ground_node_without_a_position_is_still_known_as_one():
    nodes = make_node(0, protocol=Gossip, ground=True), standing(1), standing(2)
    wires = Wires(*nodes, hears=in_a_line).run(5)
    locations = nodes[2].protocol.locations
    assert locations.ground(wires.now) == [address(0)]
    assert set(locations.known(wires.now)) == {address(1)}


@pytest.mark.parametrize("room", [0, 20, 21, 36, 60])
def test_it_keeps_to_its_room(room):
    wires = line(6)
    payload = wires.nodes[0].protocol.locations.hello(room, wires.now + 5)
    assert room - 17 < len(payload) <= room or (room < 21 and not payload)


def test_damaged_gossip_is_refused_or_harmless():
    wires, rng = line(4), Random(1)
    locations, link = wires.nodes[0].protocol.locations, wires.nodes[0].links.live[0]
    payload = wires.nodes[1].protocol.locations.hello(180, wires.now + 5)
    damaged = [payload[:length] for length in range(1, len(payload))] + [payload + b"\x01"]
    for each in damaged:
        with pytest.raises(BadFrame):
            locations.on_hello(link, each, wires.now)
    for _ in range(2000):
        mutated = bytearray(payload)
        mutated[rng.randrange(len(payload))] = rng.randrange(256)
        try:
            locations.on_hello(link, bytes(mutated), wires.now)
        except BadFrame:
            continue
        assert len(locations.hello(180, wires.now)) <= 180
    assert all(map(wires.nodes[0].accepts, locations.known(wires.now)))
