import sqlite3
import time
from contextlib import closing

import pytest

from fanetd.core.outputs import Save
from fanetd.core.services.courier.parcels import Parcel
from fanetd.errors import UserError
from fanetd.host.courier import disk
from fanetd.host.courier.messages import unpack_delivery


def write_two(folder):
    now = time.monotonic()
    parcels = [Parcel(bytes([each]) * 12, each, now - 5, now + 60, b"\0\n") for each in (9, 5, 1)]
    with closing(disk.Disk(folder)) as store:
        store.open()
        store.write(Save(parcels, [], {b"one run!": [1, 4]}))
        store.write(Save([], [parcels[1].name], {b"one run!": [1, 5]}))
    return parcels[::2]


def read(folder):
    with closing(disk.Disk(folder)) as store:
        return *store.open(), store.damage


@pytest.mark.parametrize(("reboots", "left_s"), [(False, -940), (True, 60)])
def test_lifetime_runs_through_a_restart_but_not_a_power_cut(
    tmp_path, monkeypatch, reboots, left_s
):
    written, later = write_two(tmp_path), time.monotonic() + 1000
    monkeypatch.setattr(disk.time, "monotonic", lambda: later)
    if reboots:
        monkeypatch.setattr(disk, "_boot_id", lambda: "another boot")
    parcels, delivered, _ = read(tmp_path)
    assert [(p.name, p.hops, p.payload) for p in parcels] == [
        (p.name, p.hops, p.payload) for p in written
    ]
    assert delivered == {b"one run!": [1, 5]}
    assert parcels[0].expires - later == pytest.approx(left_s, abs=20)


@pytest.mark.parametrize("kept_bytes", [0, 4096])
def test_a_damaged_store_is_set_aside(tmp_path, kept_bytes):
    write_two(tmp_path)
    file = tmp_path / "courier.db"
    file.write_bytes(damaged := file.read_bytes()[:kept_bytes] + b"\xff" * 20_000)
    parcels, _, damage = read(tmp_path)
    assert parcels == [] and "courier.damaged" in damage
    assert (tmp_path / "courier.damaged").read_bytes() == damaged


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "courier.db")) as database:
        database.execute("PRAGMA user_version = 2")
    before = file.read_bytes()
    with pytest.raises(UserError, match="is version 2"):
        read(tmp_path)
    assert file.read_bytes() == before


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match=r"cannot use .*file/state"):
        read(tmp_path / "file/state")


@pytest.mark.parametrize("text", [b"", b"ok", b"\xff 00 1 2", b"10.0.0.1 0g 1 2", b"a b c d e"])
def test_a_garbled_confirmation_confirms_nothing(text):
    assert unpack_delivery(text) is None
