import json
import sys

import pytest

import graphs

pytestmark = pytest.mark.needs("ip")

HANGS_THEN_DIES = """
import os, time
while not os.path.exists("die"):
    time.sleep(0.05)
os.kill(os.getpid(), 4)
"""


def configure(folder, model, more=""):
    (folder / "mine.onnx").write_bytes(model)
    with (folder / "fanetd.toml").open("a") as file:
        file.write(f'policy = "{graphs.__file__}:Toy"\nmodel = "mine.onnx"\n{more}')


def test_an_unfit_model_is_found_before_starting(faults_after, tmp_path):
    configure(tmp_path, graphs.nan_producing())
    assert "NaN-producing" in faults_after("")["no-model"]["problem"]


def test_a_daemon_routes_while_onnxruntime_hangs_and_after_it_dies(faults_after, tmp_path):
    configure(tmp_path, graphs.linear(), 'mqtt.host = "127.0.0.1"')
    (tmp_path / "onnxruntime.py").write_text(HANGS_THEN_DIES)
    status = f"{sys.executable} -m fanetd status --state-dir state"
    faults = faults_after(f"""
        PYTHONPATH=$PWD:$PYTHONPATH {sys.executable} -m fanetd run --config fanetd.toml >&2 &
        until {status} --json > hanging && grep -q '"hellos_sent": [2-9]' hanging
        do sleep 0.3; done
        touch die
        until {status} > dead && grep -q Warning dead
        do sleep 0.3; done
    """)
    assert json.loads((tmp_path / "hanging").read_text())["model"]["loading"]
    shown = " ".join((tmp_path / "dead").read_text().split())
    assert "Model none" in shown and "onnxruntime cannot be imported" in shown
    assert "Broker no connection to the broker at 127.0.0.1:1883" in shown
    assert faults.keys() >= {"no-model", "no-broker"}


def test_a_model_for_a_stack_that_runs_none_is_an_error(faults_after):
    faults = faults_after("", "doctor --policy formula --model mine.onnx")
    assert "predictive+formula runs no model" in faults["configuration"]["problem"]
