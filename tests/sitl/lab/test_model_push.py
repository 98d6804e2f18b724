"""A model's whole way to the aircraft, over a real mesh: 4 (ground) - 0 - (1 or 2) - 3."""

import json
import shutil
import signal
import socket

import onnx
import pytest

from commands import fanetd
from fanetd.inference.identity import model_id
from fanetd.inference.loading import SHIPPED
from swarm_tools import FANETD, Stream

pytestmark = pytest.mark.needs("ip", "mosquitto")

STATION = "--state-dir=/run/ground"
SIGNED = STATION, "--ground-key=/run/ground.key"


def flown(swarm):
    return [node.status()["model"]["id"] for node in swarm.nodes]


def wait_until_all_route_with(swarm, model):
    def runs():
        return [node.status()["model"]["runs"] for node in swarm.nodes]

    swarm.wait_until(lambda: set(flown(swarm)) == {model})
    before = runs()
    swarm.wait_until(lambda: all(now > then for now, then in zip(runs(), before, strict=True)))
    assert all(len(node.status()["routes"]) == 4 for node in swarm.nodes)


def save_with_other_weights(path):
    model = onnx.load(SHIPPED / path.name)
    last = model.graph.initializer[-1]
    last.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(last) + 0.1, last.name))
    onnx.save(model, path)


def test_a_new_model_reaches_every_drone_under_traffic(fly, tmp_path):
    save_with_other_weights(pushed := tmp_path / "next-hop.onnx")
    old, new = (model_id(each.read_bytes()) for each in (SHIPPED / pushed.name, pushed))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    swarm = fly("ladder", router="predictive+dqn", map_port=port)
    ground, far = swarm[4], swarm[3]

    def model(*words, **options):
        return ground.run(*FANETD, "model", *words, **options)

    def reported():
        nodes = json.loads(model("status", STATION, "--json").stdout)
        return [each["model"]["id"] for each in nodes]

    swarm.wait_until(lambda: reported() == [old] * 5)
    assert len(swarm.wait_until(lambda: swarm.path(4, 3))) == 4
    with Stream(far, ground) as up, Stream(ground, far) as down:
        model("push", pushed, f"--to={far.address}", *SIGNED)
        assert flown(swarm) == [old, old, old, new, old]
        model("push", pushed, *SIGNED)
        wait_until_all_route_with(swarm, new)
    shown = far.run(*FANETD, "status").stdout
    assert f"{new} (pushed)" in shown and f"connected to {ground.address}:1883" in shown

    far.stop_router(signal.SIGTERM)
    shutil.copytree(far.folder / "fanetd" / "flight", record := tmp_path / "flight")
    far.start_router()
    wait_until_all_route_with(swarm, new)
    model("rollback", *SIGNED)
    wait_until_all_route_with(swarm, old)

    replayed = fanetd("decode", record, "--key-file", far.folder / "swarm.key")
    assert replayed.returncode == 0 and replayed.stderr.count("the same decisions") == 3
    # A starved lab hands its radio the frames in bunches, and hidden senders then use up their
    # tries on collisions. A gap in the routes would cost far more: 50 packets in half a second.
    assert up.lost + down.lost <= (0 if swarm.land().kept_real_time else 10)
