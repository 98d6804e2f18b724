import os
import struct

import pytest
from click.testing import CliRunner

from fanetd import keys
from fanetd.cli import fanetd
from fanetd.errors import UserError
from fanetd.ground.logic.orders import ground_public_key
from fanetd.keys import Keyring, read_keys
from key_files import write_key

NEW = b"n" * 32


@pytest.fixture
def key_file(tmp_path):
    write_key(path := tmp_path / "swarm.key")
    return path


def run(*arguments):
    return CliRunner().invoke(fanetd, [*map(str, arguments)])


@pytest.mark.parametrize("mode", [0o644, 0o640, 0o440, 0o602])
def test_a_key_that_others_can_reach_is_refused(key_file, mode):
    key_file.chmod(mode)
    with pytest.raises(UserError, match="run chmod 600"):
        read_keys(key_file)


def test_a_systemd_credential_is_accepted(key_file):
    owner, user, group, mask, other = 1, 2, 4, 16, 32
    entries = [
        (owner, 4, -1),
        (user, 4, os.getuid()),
        (group, 0, -1),
        (mask, 4, -1),
        (other, 0, -1),
    ]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    try:
        os.setxattr(key_file, "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("this file system has no ACLs")
    assert key_file.stat().st_mode & 0o777 == 0o440 and read_keys(key_file)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not a swarm key"),
        ("x", "line 1 is not"),
        (f"fanetd-swarm-key-1 {NEW.hex()}\n\nfanetd-next-key-1 00", "line 3 is not"),
        (f"fanetd-swarm-key-2 {NEW.hex()}", "fanetd-swarm-key-2, which takes a later fanetd"),
    ],
)
def test_a_bad_file_leaves_the_old_keys_in_use(key_file, text, cause):
    ring, before = Keyring(key_file, None), read_keys(key_file)
    key_file.write_text(text)
    with pytest.raises(UserError, match=cause):
        ring.reload()
    assert ring.keys == before


def test_rotated_keys_outlive_reloads_and_reboots_until_the_key_file_changes(key_file, tmp_path):
    ring = Keyring(key_file, tmp_path)
    ring.use([NEW], ring.store([NEW]))
    ring.reload()
    assert ring.keys == Keyring(key_file, tmp_path).keys == [NEW]
    assert read_keys(tmp_path / keys.ROTATED_FILE) == [NEW]
    assert ring.node_secret() == Keyring(key_file, tmp_path).node_secret()
    key_file.unlink()
    write_key(key_file)
    ring.reload()
    assert ring.keys == Keyring(key_file, tmp_path).keys == read_keys(key_file)


def test_a_damaged_or_missing_state_folder_does_not_stop_a_node(key_file, tmp_path):
    (tmp_path / keys.ROTATED_FILE).write_text("fanetd-swarm-k")
    assert Keyring(key_file, tmp_path).keys == read_keys(key_file)
    ring = Keyring(key_file, tmp_path / "missing")
    assert not ring.store([NEW]) and ring.node_secret()
    ring.use([NEW], survives_reboot=False)
    ring.reload()
    assert ring.keys == [NEW]


def test_stored_keys_of_a_later_format_are_left_as_they_are(key_file, tmp_path):
    later = f"fanetd-node-secret-2 {NEW.hex()}"
    for name in (keys.NODE_FILE, keys.ROTATED_FILE):
        (tmp_path / name).write_text(later)
    ring = Keyring(key_file, tmp_path)
    assert ring.node_secret() != NEW and not ring.store([NEW])
    assert {(tmp_path / name).read_text() for name in (keys.NODE_FILE, keys.ROTATED_FILE)} == {
        later
    }


def test_keygen_keeps_the_ground_key_out_of_the_swarm_key(tmp_path):
    ground = tmp_path / "ground.key"
    for name in ("a.key", "b.key"):
        assert run("keygen", tmp_path / name, "--ground-key", ground).exit_code == 0
        secret = keys.read_ground_secret(ground)
        assert Keyring(tmp_path / name, None).ground_key == ground_public_key(secret)
        assert secret.hex() not in (tmp_path / name).read_text()
    assert "never overwritten" in run("keygen", tmp_path / "a.key").stderr
    refusal = run("keygen", tmp_path / "a.key", "--ground-key", tmp_path / "unwanted.key")
    assert "never overwritten" in refusal.stderr and not (tmp_path / "unwanted.key").exists()
    with pytest.raises(UserError, match="must stay on the ground"):
        read_keys(ground)


def test_the_steps_by_hand(key_file):
    [old], rings = read_keys(key_file), []
    assert "is `fanetd rekey add`" in run("rekey", "switch", key_file).stderr
    for step in ("add", "switch", "finish"):
        assert run("rekey", step, key_file).exit_code == 0
        rings.append(read_keys(key_file))
    [new] = rings[-1]
    assert rings == [[old, new], [new, old], [new]] and new != old


def test_a_step_out_of_turn_is_refused(key_file):
    for step in ("add", "switch"):
        run("rekey", step, key_file)
        before = read_keys(key_file)
        assert run("rekey", step, key_file).exit_code == 1
        assert read_keys(key_file) == before


def test_rekey_says_when_there_is_no_station(tmp_path):
    assert "start `fanetd ground`" in run("rekey", "status", "--state-dir", tmp_path).stderr
