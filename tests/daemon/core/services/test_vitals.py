import socket
from math import inf

import pytest

from cores import Wires, make_node
from fanetd.core.policies.dqn import Dqn
from fanetd.host.sending import read_sent


def test_a_neighbour_learns_the_load_from_the_interfaces_totals():
    nodes = [make_node(index, policy=Dqn) for index in range(2)]
    wires, vitals = Wires(*nodes).run(3), nodes[0].vitals
    vitals.count_sent(7000, 9_000_000, 1.0)
    assert vitals.load == 0
    # 100 packets a second, each 30 + (64 + 1,436) * 8 / 12 + 38 microseconds long.
    vitals.count_sent(7200, 9_000_000 + 200 * 1436, 3.0)
    assert vitals.load == pytest.approx(0.1068)
    wires.run(2)
    assert nodes[1].links.live[0].load == 0.11
    vitals.count_sent(5, 500, 5.0)  # the interface was replaced
    wires.run(2)
    assert nodes[1].links.live[0].load == 0


def test_time_left_follows_the_drain_and_not_the_charge():
    vitals = make_node(0).vitals
    vitals.note_battery(0.5, 0)  # the first reading is no fall from full
    assert vitals.seconds_left(0) == inf
    for second in range(1, 81):
        vitals.note_battery(0.5 - second / 200, second)
    assert vitals.seconds_left(80) == pytest.approx(20, rel=0.06)
    vitals.note_battery(0, 100)
    assert vitals.seconds_left(100) < 5 and vitals.seconds_left(170) > 300
    vitals.note_battery(None, 171)
    vitals.note_battery(0.2, 172)
    assert vitals.seconds_left(172) == inf


def test_an_ordinary_flight_to_a_fifth_of_the_battery_is_hardly_tolled():
    vitals, least = make_node(0).vitals, inf
    for step in range(81):  # 25 minutes to empty, read in whole percent
        vitals.note_battery(1 - step / 100, step * 15)
        least = min(least, vitals.seconds_left(step * 15))
    assert least > 150


def test_the_kernels_totals_are_read():
    before = read_sent("lo")
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        for _ in range(50):
            own.sendto(bytes(1000), own.getsockname())
    packets, size = (now - then for now, then in zip(read_sent("lo"), before, strict=True))
    assert 50 <= packets < size and size >= 50_000
    assert read_sent("absent0") is None
