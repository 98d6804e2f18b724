"""Hellos that must change no route in a real kernel."""

import socket

import pytest

from fanetd.config import DEFAULT_PORT
from fanetd_sitl.addressing import INTERFACE, link_address
from fanetd_sitl.lab.ethernet import udp_port
from key_files import write_key

pytestmark = pytest.mark.needs("ip")

EVERY_PROTOCOL = 3
TRIO = {
    "motion": {"positions": [[0, 0, 50], [100, 0, 50], [50, 80, 50]]},
    "traffic": {"flows": []},
}


def record_hellos(tap, sender, count):
    hellos = []
    while len(hellos) < count:
        frame = tap.recv(2048)
        if frame[:12] == b"\xff" * 6 + link_address(sender) and udp_port(frame) == DEFAULT_PORT:
            hellos.append(frame)
    return hellos


def refused_as_stale(node):
    dropped = node.status()["dropped"]
    return sum(dropped.get(reason, 0) for reason in ("replayed", "delayed", "unproven"))


def test_a_wrong_key_and_replayed_hellos_change_no_route(fly, tmp_path):
    write_key(other_key := tmp_path / "other.key")
    swarm = fly("chain", config={2: f'key_file = "{other_key}"'}, **TRIO)
    receiver, sender, stranger = swarm.nodes

    def replay_changes_nothing():
        before = swarm.wait_until(receiver.status)
        refused = refused_as_stale(receiver)
        for hello in hellos:
            tap.send(hello)
        swarm.wait_until(lambda: refused_as_stale(receiver) >= refused + len(hellos))
        swarm.fly_for(1)
        assert receiver.status()["route_changes"] == before["route_changes"]
        assert receiver.next_hop(sender.address) is None

    with stranger.socket(socket.AF_PACKET, socket.SOCK_RAW) as tap:
        tap.bind((INTERFACE, EVERY_PROTOCOL))
        tap.settimeout(30)
        hellos = record_hellos(tap, sender.index, 8)
        swarm.wait_for_path(0, 1)

        swarm.wait_until(lambda: {"other_key", "bad_seal"} & receiver.status()["dropped"].keys())
        assert receiver.next_hop(stranger.address) is None
        assert stranger.status()["routes"] == []

        sender.kill_router()
        swarm.wait_until(lambda: receiver.next_hop(sender.address) is None)
        replay_changes_nothing()

        receiver.kill_router()
        receiver.start_router()
        replay_changes_nothing()
