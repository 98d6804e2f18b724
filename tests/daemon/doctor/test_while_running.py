import json
import subprocess
import sys

import pytest

from fanetd.core.wire import envelope
from fanetd.doctor import running
from fanetd.doctor.node import Daemon, Node
from key_files import write_key

pytestmark = pytest.mark.needs("ip")


def findings(node, *flags, level="fault"):
    done = node.run(sys.executable, "-m", "fanetd", "doctor", "--json", *flags, check=False)
    assert done.stdout, done.stderr
    found = json.loads(done.stdout)["findings"]
    return {each["name"]: each["problem"] for each in found if each["level"] == level}


@pytest.fixture
def swarm(fly):
    swarm = fly("chain", traffic={"flows": []})
    swarm.wait_for_path(0, 1, 2, 3)
    return swarm


def examine(node, level="fault"):
    return findings(node, "--state-dir", "/run/fanetd", level=level)


def wait_for_fault(swarm, node, name):
    return swarm.wait_until(lambda: examine(swarm[node]).get(name), timeout=60)


def test_faults_of_a_flying_node(swarm):
    swarm.wait_until(lambda: not examine(swarm[0]), timeout=60)
    elsewhere = "--config", "/run/fanetd.toml", "--state-dir", "/run/elsewhere"
    assert list(findings(swarm[0], *elsewhere)) == ["port-in-use"]

    swarm[0].run("sh", "-c", "echo 1 > /proc/sys/net/ipv4/conf/mesh0/accept_redirects")
    swarm[1].set_gps(working=False)
    swarm.cut(3, 2, one_way=True)
    assert "mesh0.accept_redirects is 1" in wait_for_fault(swarm, 0, "sysctl")
    assert "without a position" in wait_for_fault(swarm, 1, "autopilot-warning")
    assert swarm[2].address in wait_for_fault(swarm, 3, "one-way-link")

    swarm[3].set_interface(up=False)
    assert "mesh0 is down" in wait_for_fault(swarm, 3, "no-status")


def test_a_node_with_another_key_and_a_silent_autopilot(swarm):
    config = swarm[0].folder / "fanetd.toml"
    original = config.read_text()
    write_key(swarm[0].folder / "other.key")
    config.write_text(original.replace("swarm.key", "other.key").replace("14550", "14551"))
    swarm[0].restart_router()
    swarm.wait_until(lambda: swarm[0].status()["dropped"])
    faults = examine(swarm[0]).keys()
    # Two keys can have the same short id, and then it is the seal that fails.
    wrong_key = {"other-key", "bad-seal"}
    assert faults & wrong_key
    assert faults - wrong_key == {"autopilot-silent", "no-neighbours"}

    swarm[0].stop_router()
    assert not examine(swarm[1]).keys() & wrong_key
    assert examine(swarm[1], level="note").keys() & wrong_key


def test_frames_of_another_version(swarm):
    with swarm[0].socket() as newer:

        def is_found():
            command = sys.executable, "-m", "fanetd", "doctor", "--state-dir", "/run/fanetd"
            doctor = swarm[1].start(*command, stdout=subprocess.PIPE)
            while doctor.poll() is None:
                newer.sendto(bytes([envelope.VERSION + 1]) + bytes(60), (swarm[1].address, 6737))
                swarm.fly_for(0.1)
            return "dropped because they are of another version" in doctor.stdout.read()

        swarm.wait_until(is_found, timeout=60)


def test_the_daemons_own_warnings_are_faults(tmp_path):
    warning = "two nodes have the address 10.77.0.2"
    (found,) = running.check_answer(Daemon(tmp_path, {"warnings": [warning]}, None))
    assert (found.level, found.problem) == ("fault", warning)


@pytest.mark.parametrize("reason", [*running.DROPS, "replayed"])
def test_a_growing_count_of_drops_is_a_fault_unless_healthy_meshes_have_it(monkeypatch, reason):
    def daemon(count):
        neighbours = [{"address": "10.77.0.2", "state": "drops large packets"}]
        return Daemon(None, {"dropped": {reason: count}, "neighbours": neighbours}, None)

    monkeypatch.setattr(running, "WATCH_DROPS_S", 0)
    monkeypatch.setattr(running, "ask_daemon", lambda _: daemon(6))
    found = [(each.level, each.name) for each in running.check_links(Node(None, daemon(5), False))]
    faults = [] if reason == "replayed" else [("fault", reason.replace("_", "-"))]
    assert found == [*faults, ("note", "poor-link")]
