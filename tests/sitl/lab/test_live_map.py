"""The ground station over a real mesh: 4 (ground) - 0 - (1 or 2) - 3."""

import json
import os
import signal
import socket
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest

from fanetd import keys
from fanetd.errors import UserError

pytestmark = pytest.mark.needs("ip", "mosquitto")

REKEY, STATION = ("fanetd", "rekey"), "--state-dir=/run/ground"


def picture(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    connection.request("GET", "/swarm.json")
    with connection.getresponse() as answer, connection.sock:
        return json.load(answer)


def reporting(port):
    return [node["address"][-1] for node in picture(port)["nodes"] if not node["stale"]]


def pid_of(node, program):
    with node.socket(socket.AF_UNIX, socket.SOCK_STREAM) as control:
        control.connect(str(node.folder / program / "control.sock"))
        return control.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)


@contextmanager
def losing_no_packet(swarm):
    swarm.fly_for(1.5)
    before = swarm.progress
    yield
    after = swarm.progress
    assert after.generated - before.generated == after.delivered - before.delivered > 0


def change_by_hand(swarm, members):
    ground = swarm[4]
    station, daemons = pid_of(ground, "ground"), {node: pid_of(node, "fanetd") for node in members}
    for step in (("add", STATION), ("switch",), ("finish",)):
        ground.run(*REKEY, *step, "/run/swarm.key")
        os.kill(station, signal.SIGHUP)
        for node, daemon in daemons.items():
            (node.folder / "swarm.key").write_text((ground.folder / "swarm.key").read_text())
            os.kill(daemon, signal.SIGHUP)
            hellos = node.status()["hellos_sent"]
            swarm.wait_until(lambda node=node, hellos=hellos: node.status()["hellos_sent"] > hellos)
    return daemons


def test_the_key_changes_over_the_air_and_by_hand_with_no_packet_lost_and_a_drone_left_out(fly):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UserError, match="give another --map-port"):
            fly("ladder", map_port=port)
    swarm = fly("ladder", map_port=port, warm_up_s=4)
    swarm.cut(2, 3)
    far, ground = swarm[3], swarm[4]
    old = (far.folder / "swarm.key").read_text()
    swarm.wait_until(lambda: len(reporting(port)) == 5 and swarm.progress.generated)
    route = ["10.77.0.5", "10.77.0.1", "10.77.0.2", "10.77.0.4"]
    swarm.wait_until(lambda: picture(port)["nodes"][3]["route"] == route)
    assert ground.run("ip", "route", "show", "default").stdout == ""

    with losing_no_packet(swarm):
        signed = "--ground-key=/run/ground.key", "--leave-out=10.77.0.3", "--yes"
        assert "Every member has the new" in ground.run(*REKEY, "start", STATION, *signed).stdout
        swarm.wait_until(lambda: reporting(port) == ["1", "2", "4", "5"])
        swarm.wait_until(lambda: swarm.path(2, 4) is None)
    [new] = keys.read_keys(ground.folder / "ground" / keys.ROTATED_FILE)
    assert new.hex() not in old
    assert not (swarm[2].folder / "fanetd" / keys.ROTATED_FILE).exists()
    far.kill_router()
    far.start_router()
    swarm.wait_until(lambda: far.status()["routes"])

    with losing_no_packet(swarm):
        daemons = change_by_hand(swarm, [swarm[0], swarm[1], far, ground])
    assert not any("other_key" in node.status()["dropped"] for node in (far, ground))
    assert reporting(port) == ["1", "2", "4", "5"]
    (far.folder / "swarm.key").write_text(old)
    os.kill(daemons[far], signal.SIGHUP)
    swarm.wait_until(lambda: "other_key" in far.status()["dropped"])
