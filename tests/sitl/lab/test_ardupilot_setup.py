"""What `--autopilot ardupilot` says when it cannot start. None of this needs ArduCopter."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from fanetd.cli import fanetd
from fanetd_sitl.autopilots.ardupilot.program import choose_autopilot


@pytest.fixture(autouse=True)
def no_arducopter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ARDUCOPTER", str(tmp_path / "arducopter"))


def refusal(*options):
    done = CliRunner().invoke(fanetd, ["lab", "chain", *options], catch_exceptions=False)
    assert done.exit_code == 1
    return done.stderr


def write_program(name, script):
    Path(name).write_text(f"#!/bin/sh\n{script}\n")
    Path(name).chmod(0o755)


def test_a_missing_binary_points_to_the_set_up_page():
    assert "https://ardupilot.org/dev/" in refusal("--autopilot=ardupilot")


@pytest.mark.needs("ip")
@pytest.mark.parametrize("options", [[], ["--arducopter=other"]], ids=["environment", "flag"])
def test_an_instance_that_dies_is_reported_in_its_own_words(options):
    write_program("arducopter", "echo PANIC: environment; exit 3")
    write_program("other", "echo PANIC: flag; exit 3")
    words = "flag" if options else "environment"
    assert f"exited with 3: PANIC: {words}" in refusal("--autopilot=ardupilot", *options)


def test_parameters_are_checked_and_are_not_ignored_by_the_other_autopilot():
    write_program("arducopter", "")
    Path("mine.parm").write_text("# mine\nFS_GCS_ENABLE,1\nWPNAV_SPEED fast\n")
    assert "line 3" in refusal("--autopilot=ardupilot", "--parameters=mine.parm")
    assert "need `--autopilot ardupilot`" in refusal("--parameters=mine.parm")


@pytest.mark.parametrize(
    "text",
    [
        "#NOTE: Mission Planner\r\nWPNAV_SPEED,750.5\r\nRTL_ALT,1500\r\n",
        "wpnav_speed   750.500000\nrtl_alt = 1.5e3  # cm",
        "# Vehicle-Id Component-Id Name Value Type\n"
        "1\t1\tWPNAV_SPEED\t750.500000000\t9\n1\t1\tRTL_ALT\t1500\t6",
    ],
    ids=["mission-planner", "by-hand", "qgroundcontrol"],
)
def test_parameters_as_ground_stations_save_them(text):
    write_program("arducopter", "")
    copter = choose_autopilot("ardupilot", None, text)
    assert copter.parameters == {"WPNAV_SPEED": 750.5, "RTL_ALT": 1500}
