"""The ground station over a real mesh: 4 (ground) - 0 - (1 or 2) - 3."""

import json
import os
import signal
import socket
from http.client import HTTPConnection

import pytest

from fanetd import keys
from fanetd.errors import UserError

pytestmark = pytest.mark.needs("mosquitto")

REKEY = ("fanetd", "rekey", "start", "--ground-key=/run/ground.key", "--state-dir=/run/ground")


def picture(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    connection.request("GET", "/swarm.json")
    with connection.getresponse() as answer, connection.sock:
        return json.load(answer)


def reporting(port):
    return [node["address"][-1] for node in picture(port)["nodes"] if not node["stale"]]


def test_the_key_changes_over_the_air_with_no_packet_lost_and_one_drone_left_out(fly):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UserError, match="give another --map-port"):
            fly("ladder", map_port=port)
    swarm = fly("ladder", map_port=port, warm_up_s=4, traffic={"flows": [[3, 4], [4, 3]]})
    swarm.cut(2, 3)
    ground, old = swarm[4], keys.read_keys(swarm[4].folder / "swarm.key")
    swarm.wait_until(lambda: len(reporting(port)) == 5 and swarm.progress.generated)
    route = ["10.77.0.5", "10.77.0.1", "10.77.0.2", "10.77.0.4"]
    swarm.wait_until(lambda: picture(port)["nodes"][3]["route"] == route)
    assert ground.run("ip", "route", "show", "default").stdout == ""

    swarm.fly_for(1.5)
    before = swarm.progress
    done = ground.run(*REKEY, "--leave-out=10.77.0.3", "--yes")
    assert "Every member has the new key" in done.stdout
    swarm.wait_until(lambda: reporting(port) == ["1", "2", "4", "5"])
    swarm.wait_until(lambda: swarm.path(2, 4) is None)
    after = swarm.progress
    assert after.generated - before.generated == after.delivered - before.delivered > 0

    new = keys.read_keys(ground.folder / "ground" / keys.ROTATED_FILE)
    assert len(new) == 1 and new != old
    swarm[3].kill_router()
    swarm[3].start_router()
    swarm.wait_until(lambda: swarm[3].status()["routes"])
    assert not (swarm[2].folder / "fanetd" / keys.ROTATED_FILE).exists()


def test_the_key_changes_by_hand_with_no_packet_lost(fly):
    swarm = fly("chain", warm_up_s=4)
    swarm.wait_for_path(0, 1, 2, 3)
    swarm.wait_until(lambda: swarm.progress.generated)
    old = (swarm[0].folder / "swarm.key").read_text()
    for step in ("add", "switch", "finish"):
        swarm[0].run("fanetd", "rekey", step, "/run/swarm.key")
        for node in swarm.nodes:
            (node.folder / "swarm.key").write_text((swarm[0].folder / "swarm.key").read_text())
            with node.socket(socket.AF_UNIX, socket.SOCK_STREAM) as control:
                control.connect(str(node.folder / "fanetd" / "control.sock"))
                pid = control.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)
            os.kill(pid, signal.SIGHUP)
            hellos = node.status()["hellos_sent"]
            swarm.wait_until(lambda node=node, hellos=hellos: node.status()["hellos_sent"] > hellos)
    assert not any("other_key" in node.status()["dropped"] for node in swarm.nodes)
    progress = swarm.progress
    assert progress.delivered == progress.generated

    (swarm[3].folder / "swarm.key").write_text(old)
    os.kill(pid, signal.SIGHUP)
    swarm.wait_until(lambda: "other_key" in swarm[2].status()["dropped"])
