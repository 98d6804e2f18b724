"""Runs the shipped next-hop model in the Arm build of onnxruntime, under qemu's user mode.

A flight is simulated twice: with this machine's answers, and with Arm's to the same rows.
"""

import json

import numpy as np
import pytest

from fanetd.inference.runtime import OnnxModel
from fanetd_sitl.sim.simulation import Simulation
from packages import CHECKOUT, CONSTRAINTS, cached, install_for_arm, run, unpack_arm_debian

pytestmark = [pytest.mark.slow, pytest.mark.needs("debootstrap", "qemu-aarch64-static")]

DEBIAN_PACKAGES, WHEELS = ["python3"], ["msgspec", "numpy", "onnxruntime"]
# Without one of Arm's, onnxruntime reads this machine's, and crashes on import.
CPUINFO = """processor\t: 0
Features\t: fp asimd evtstrm aes pmull sha1 sha2 crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""
ON_ARM = """
import json, sys, sysconfig
sys.path[:0] = sys.argv[1:]
import numpy as np
from fanetd.inference.loading import SHIPPED
from fanetd.inference.runtime import OnnxModel

model, batches = OnnxModel((SHIPPED / "next-hop.onnx").read_bytes()), np.load("rows.npz")
np.savez("answers.npz", *(model.run(batches[name]) for name in batches.files))
print(json.dumps([sysconfig.get_config_var("MULTIARCH"), model.fault]))
"""


def build(root):
    unpack_arm_debian(root, DEBIAN_PACKAGES)
    install_for_arm(root / "wheels", *WHEELS)
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text(CPUINFO)


def choices_in_flight():
    """Every node's next hops, ten times a second."""
    sim = Simulation("city", policy="dqn", seed=101, seconds=60)
    choices = []
    for step in range(1, 600):
        sim.run_until(step / 10)
        choices.append(np.array(sim.next_hops))
    return np.array(choices)


def test_the_shipped_model_makes_the_same_choices_on_arm(as_root, pytestconfig, tmp_path):
    recipe = [DEBIAN_PACKAGES, WHEELS, CPUINFO, CONSTRAINTS.read_text()]
    root = cached(pytestconfig, "python-arm64", recipe, build)
    batches, here, run_here = [], [], OnnxModel.run

    def record(model, rows):
        batches.append(rows.copy())
        here.append(run_here(model, rows))
        return here[-1].copy()

    def choices_with(answer):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(OnnxModel, "run", answer)
            return choices_in_flight()

    choices = choices_with(record)
    np.savez(tmp_path / "rows.npz", *batches)
    qemu = "qemu-aarch64-static", "-cpu", "cortex-a72", "-L", root, root / "usr/bin/python3.11"
    done = run(*qemu, "-Bc", ON_ARM, root / "wheels", CHECKOUT / "daemon", cwd=tmp_path)
    assert json.loads(done.stdout) == ["aarch64-linux-gnu", None]
    with np.load(tmp_path / "answers.npz") as answers:
        on_arm = [answers[name] for name in answers.files]
    gap = np.abs(np.concatenate(on_arm) - np.concatenate(here)).max()
    changes = np.count_nonzero(np.diff(choices, axis=0))
    print(f"{len(here)} rounds, {sum(map(len, here))} rows, {changes} route changes, gap {gap:.1e}")
    assert len(here) > 500 and changes > 100 and gap < 1e-4

    rounds = zip(batches, on_arm, strict=True)

    def recite(_, rows):
        asked, answer = next(rounds)
        assert np.array_equal(rows, asked), "an earlier choice has changed the flight"
        return answer

    assert np.array_equal(choices_with(recite), choices)
    # The comparison can fail: the model's answers do steer the flight.
    assert not np.array_equal(choices_with(lambda model, rows: -run_here(model, rows)), choices)
