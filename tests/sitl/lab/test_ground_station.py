import errno

import pytest

from fanetd.autopilot.dialect import mavlink
from fanetd.errors import UserError

pytestmark = pytest.mark.needs("ip")


def test_one_port_on_the_host_reaches_every_vehicle_and_only_over_the_mesh(fly, station):
    swarm = fly("ladder", ground_station=station.port)
    for system in (1, 2, 3, 4):
        assert station.receive(system, "HEARTBEAT", timeout=30)
    assert len(set(station.vehicles.values())) == 4
    question = mavlink.MAVLink_mission_request_list_message(4, 1)
    assert station.ask(4, question, "MISSION_COUNT").count > 1

    swarm.cut(3)
    swarm.wait_until(lambda: not station.receive(4, "HEARTBEAT", timeout=2.5))
    assert station.receive(1, "HEARTBEAT", timeout=30)

    with swarm[4].socket() as on_ground_node, pytest.raises(OSError) as refusal:
        on_ground_node.settimeout(10)
        on_ground_node.connect(("127.0.0.1", station.port))
        on_ground_node.send(b"is the host's loopback mine?")
        on_ground_node.recv(1)
    assert refusal.value.errno == errno.ECONNREFUSED


def test_a_ground_station_needs_a_ground_node(fly, station):
    with pytest.raises(UserError, match="chain has none"):
        fly("chain", ground_station=station.port)
