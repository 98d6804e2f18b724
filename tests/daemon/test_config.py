import re
from pathlib import Path

import click
import pytest

from fanetd.cli.run import run
from fanetd.config import Config, Metrics, load_config
from fanetd.core.settings import Routing
from fanetd.errors import UserError

MANUAL = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text()
BASE = 'interface = "wlan0"\nkey_file = "swarm.key"\n'


def load(tmp_path, text, *flags):
    """As `fanetd run` does, without running."""
    (path := tmp_path / "fanetd.toml").write_text(text)
    given = run.make_context("run", [*flags]).params
    del given["config"]
    return load_config(path, given)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("intreface = 'x'", "no key `intreface`"),
        ("port = 70000", "`port`"),
        ("port = '6737'", "`port`"),
        ("novelty = 1\nversion = 2", "is version 2 of its format"),
        ("[routing]\nmavlink = 'tcp:127.0.0.1:1'", "it belongs above the first [table]"),
        pytest.param("port = " + "9" * 5000, "not valid TOML", id="endless number"),
        pytest.param("a." * 100_000 + "a = 1", "nested too deeply", id="endless key"),
        ("mesh = '10.77.0.1/24'", "`mesh`"),
        ("position = [91, 0, 0]", "`position[0]`"),
        ("position = [nan, 0, 0]", "`position[0]`"),
        ("position = [1, 2, 3]\nmavlink = 'udpin:127.0.0.1:1'", "`position` or `mavlink`"),
        ("observe_only = 'yes'", "`observe_only`"),
        ("recorder_mb = -1", "`recorder_mb`"),
        ("state_dir = 5", "`state_dir`"),
        ('state_dir = "a\\u0000"', "`state_dir`"),
        ("[metrics]\nhost = ''", "not a valid value - at `metrics.host`"),
        ("[routing]\nlook_ahead = 1", "no key `look_ahead`"),
        ("[routing]\nlook_ahead_s = 11", "`routing.look_ahead_s`"),
        ("[routing]\naccept = ['10.0.0.1/8']", "`accept`"),
        ("[mqtt]\nport = 1", "`host`"),
        ("port = ", "line 3"),
    ],
)
def test_a_wrong_key_or_value_is_refused_by_name(tmp_path, line, named):
    with pytest.raises(UserError, match=re.escape(named)):
        load(tmp_path, BASE + line + "\n")


def test_flags_override_the_file_and_absent_flags_do_not(tmp_path):
    text = BASE + "observe_only = true\nsystem_id = 3\nmavlink = 'tcp:127.0.0.1:5760'"
    assert load(tmp_path, text).observe_only
    config = load(tmp_path, text, "--interface=wlan1", "--no-observe-only", "--position=1,2,3")
    assert (config.interface, config.observe_only, config.system_id) == ("wlan1", False, 3)
    assert (config.position, config.mavlink) == ((1, 2, 3), None)


def test_a_wrong_flag_is_not_blamed_on_the_file(tmp_path):
    with pytest.raises(UserError, match=r"^the command line: .*`system_id`"):
        load(tmp_path, BASE, "--system-id=300")


@pytest.mark.parametrize("position", ["51.5,-0.12", "51,5,-0,12,35", "51.5N,0.12W,35"])
def test_a_position_that_is_not_three_numbers_is_shown_an_example(tmp_path, position):
    with pytest.raises(click.BadParameter, match="give LAT,LON,ALT"):
        load(tmp_path, BASE, f"--position={position}")


def test_paths_in_a_file_are_relative_to_it_and_those_in_flags_are_not(tmp_path):
    assert load(tmp_path, BASE).key_file == str(tmp_path / "swarm.key")
    assert load(tmp_path, BASE, "--key-file=other.key").key_file == "other.key"


def test_a_plugins_file_and_a_home_folder_are_found_too(tmp_path):
    lines = 'protocol = "mine.py:Mine"\npolicy = "package.module:Mine"\nstate_dir = "~/state"'
    config = load(tmp_path, BASE + lines)
    assert (config.protocol, config.policy) == (f"{tmp_path}/mine.py:Mine", "package.module:Mine")
    assert config.state_folder == Path.home() / "state"


def test_under_systemd_state_and_the_socket_go_to_its_two_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/fanetd")
    config = load(tmp_path, BASE)
    assert (config.state_folder, config.runtime_folder) == (
        Path("/var/lib/fanetd"),
        Path("/run/fanetd"),
    )
    config = load(tmp_path, BASE, "--state-dir=/data")
    assert config.state_folder == config.runtime_folder == Path("/data")


def test_the_courier_flag_starts_it_and_keeps_the_files_settings(tmp_path):
    flags = {"interface": "wlan0", "key_file": "key"}
    (file := tmp_path / "fanetd.toml").write_text("[routing.courier]\nlifetime_s = 9")
    assert load_config(None, flags | {"courier": False}).routing.courier is None
    assert load_config(None, flags | {"courier": True}).routing.courier.lifetime_s == 3600
    assert load_config(file, flags | {"courier": True}).routing.courier.lifetime_s == 9


def test_the_manual_has_every_key_and_flag_and_its_example_loads(tmp_path):
    keys = [key for table in (Config, Routing, Metrics) for key in table.__struct_fields__]
    assert [key for key in keys if not re.search(rf"`\[?{key}\]?`", MANUAL)] == []
    assert [flag for each in run.params for flag in each.opts if f"`{flag}" not in MANUAL] == []
    assert load(tmp_path, re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]).routing.accept
