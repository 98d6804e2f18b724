import os
import shutil

import pytest
from click.testing import CliRunner

from fanetd.cli import fanetd
from fanetd_sitl.lab.peers import search_path

pytest_plugins = ["fanetd_sitl.testing"]


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs): skipped without them, but fails in CI")


def pytest_collection_modifyitems(items):
    """A lab runs in real time on a random radio, so it gets more tries. The summary lists each."""
    for item in items:
        if any("ip" in mark.args for mark in item.iter_markers("needs")):
            item.add_marker(pytest.mark.flaky(reruns=2))


def pytest_runtest_setup(item):
    programs = [program for mark in item.iter_markers("needs") for program in mark.args]
    if missing := [each for each in programs if not shutil.which(each, path=search_path())]:
        reason = f"{item.name} needs {', '.join(missing)}, which is not installed"
        if os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)


@pytest.fixture(scope="session")
def brief_training(tmp_path_factory):
    """A folder with a next-hop `run`, and `next-hop.onnx` as exported from it."""
    from fanetd_models.next_hop import checking, training  # PyTorch is slow to import

    folder = tmp_path_factory.mktemp("training")
    train = "train", "next-hop", "--out=run", "--steps=1000"
    export = "export", "run", "--scenarios=chain", "--seeds=1", "--seconds=10"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(training, "TRIAL_SCENARIOS", ["shadows"])
        patch.setattr(training, "TRIAL_S", 12)
        patch.setattr(checking, "SAMPLE_TO_S", checking.SAMPLE_FROM_S + 2)
        for command in train, export:
            done = CliRunner().invoke(fanetd, ["model", *command], catch_exceptions=False)
            assert done.exit_code == 0, done.stderr
    return folder
