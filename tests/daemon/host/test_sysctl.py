"""On a folder that stands in for /proc/sys. The swarm tests use the real one."""

import json

import pytest

from fanetd.host import sysctl


@pytest.fixture
def forwarding(tmp_path, monkeypatch):
    monkeypatch.setattr(sysctl, "CONF", tmp_path)
    (path := tmp_path / "wlan0" / "forwarding").parent.mkdir()
    path.write_text("0")
    return path


def test_a_later_process_puts_back_what_the_first_found(forwarding, tmp_path):
    sysctl.Sysctls("wlan0", tmp_path).apply(set())
    assert forwarding.read_text() == "1"
    assert json.loads((tmp_path / "sysctls-wlan0.json").read_text())["version"] == 1
    sysctl.Sysctls("wlan0", tmp_path).restore()
    assert forwarding.read_text() == "0" and not list(tmp_path.glob("*.json"))


def test_notes_of_a_later_format_are_left_alone(forwarding, tmp_path, caplog):
    (notes := tmp_path / "sysctls-wlan0.json").write_text('{"version": 2}')
    settings = sysctl.Sysctls("wlan0", tmp_path)
    settings.apply(set())
    settings.restore()
    assert (forwarding.read_text(), notes.read_text()) == ("0", '{"version": 2}')
    assert "version 2" in caplog.text
