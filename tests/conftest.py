import os
import shutil

import pytest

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
