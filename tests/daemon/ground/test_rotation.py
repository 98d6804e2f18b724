from itertools import product
from random import Random

import pytest
from click.testing import CliRunner

from desk_swarm import GROUND_SECRET, KEY, Desk, Drone, address, status_of
from fanetd.cli import fanetd
from fanetd.core.wire.sections import BadFrame
from fanetd.errors import UserError
from fanetd.ground.logic import orders
from fanetd.ground.logic.channel import GROUND, Channel
from fanetd.ground.logic.membership import choose_members
from fanetd.ground.logic.report import KeyReport, read_report
from fanetd.keys import Keyring, read_keys
from key_files import write_key


def rotate(desk, leave_out=(), trust=(), allow_unsaved=False):
    chosen = ({*map(address, each)} for each in (leave_out, trust))
    members = choose_members(desk.dispatcher, *chosen, desk.now)
    desk.dispatcher.rotate(members, GROUND_SECRET, allow_unsaved)
    return desk.dispatcher.rotation


@pytest.mark.parametrize("seed", range(5))
def test_all_understand_each_other_throughout_despite_loss_reboots_and_fresh_starts(seed):
    desk, rng = Desk(4), Random(seed)
    rotate(desk)
    for step in range(3000):
        drone = rng.choice([*desk.drones.values()])
        if (answer := desk.report(drone)) and rng.random() < 0.6:
            drone.hear(answer, desk.now)
        if rng.random() < 0.05:
            drone.boot(desk.now)
        if step < 200 and rng.random() < 0.02:
            rotate(desk)
        rings = [desk.dispatcher.keys, *(each.ring.keys for each in desk.drones.values())]
        assert all(speaker[0] in listener for speaker, listener in product(rings, rings))
        if step > 200 and desk.dispatcher.rotation.is_done:
            break
    assert rings == [rings[0]] * 5 and len(rings[0]) == 1 and rings[0] != [KEY]


def test_an_absent_drone_makes_the_rest_wait():
    desk = Desk(3)
    rotation = rotate(desk)
    desk.talk(1, 2, rounds=10)
    assert (rotation.step, list(rotation.waiting)) == (0, [address(3)])
    desk.talk(rounds=7)
    assert rotation.is_done


def test_a_drone_that_cannot_save_holds_the_change_up_unless_that_is_allowed():
    desk = Desk(2)
    desk.drones[2].has_disk = False
    rotation = rotate(desk)
    desk.talk(rounds=10)
    assert rotation.step == 0 and "cannot save" in rotation.waiting[address(2)]
    rotation = rotate(desk, allow_unsaved=True)
    desk.talk(rounds=7)
    assert rotation.is_done


def test_a_drone_left_out_cannot_read_the_new_key_or_answer_for_another():
    desk = Desk(3)
    lost, rotation = desk.drones[3], rotate(desk, leave_out=[3])
    in_name_of_2 = KeyReport(bytes(8), orders.prove_keys([KEY], address(2), True), None)
    signed = rotation.hear(address(2), in_name_of_2)
    assert address(2) in rotation.waiting
    _, order = orders.verify(signed, address(2), lost.ring.ground_key)
    assert orders.decrypt_keys(order, desk.drones[2].secret) == rotation.keys
    with pytest.raises(BadFrame, match="for_another_key"):
        orders.decrypt_keys(order, lost.secret)

    desk.talk(rounds=7)
    assert rotation.is_done and lost.ring.keys == [KEY]
    heard_at = desk.dispatcher.nodes[lost.address].heard_at
    desk.talk(3)
    assert desk.dispatcher.nodes[lost.address].heard_at == heard_at


@pytest.mark.parametrize(
    ("secret", "to", "held_s", "refusal"),
    [
        (GROUND_SECRET, 1, 0, None),
        (b"x" * 32, 1, 0, "bad_signature"),
        (GROUND_SECRET, 2, 0, "bad_signature"),
        (GROUND_SECRET, 1, 6, "expired"),
    ],
)
def test_the_swarm_key_alone_commands_nothing(secret, to, held_s, refusal):
    rng = Random(1)
    drone, impostor = Drone(1, rng), Channel([KEY], GROUND, address(1), rng, 0)
    with pytest.raises(BadFrame, match="unproven"):
        impostor.open(drone.report(0), 0)
    drone.hear(impostor.seal(b"", 0), 0)
    told = read_report(impostor.open(drone.report(0), 0)).keys
    order = orders.encrypt_keys([KEY, b"n" * 32], told.public_key, rng)
    signed = orders.sign(order, address(to), told.ticket, secret)

    drone.hear(impostor.seal(signed, held_s), held_s)
    assert list(drone.reporter.refused) == ([refusal] if refusal else [])
    assert len(drone.ring.keys) == (1 if refusal else 2)
    assert not drone.reporter.receive(impostor.seal(signed, held_s), held_s)


def test_a_changed_key_must_be_trusted_by_name_and_a_shared_one_never_is():
    desk = Desk(3)

    def reinstall(secret):
        desk.drones[2].secret = secret
        desk.drones[2].boot(desk.now)
        desk.talk(rounds=2)

    reinstall(desk.drones[3].secret)
    with pytest.raises(UserError, match=r"10\.77\.0\.2 is also another node's"):
        rotate(desk, leave_out=[3], trust=[2])
    reinstall(b"s" * 32)
    with pytest.raises(UserError, match=r"10\.77\.0\.2 has changed"):
        rotate(desk)
    rotation = rotate(desk, trust=[2])
    desk.talk(rounds=7)
    assert rotation.is_done


def test_nobody_is_cut_off_unasked():
    desk = Desk(2)
    desk.drones[2].status = status_of(2, routes={9: 9})
    desk.talk()
    with pytest.raises(UserError, match=r"10\.77\.0\.9 would be cut off"):
        rotate(desk)
    with pytest.raises(UserError, match=r"never heard of 10\.77\.0\.8"):
        rotate(desk, leave_out=[8, 9])
    assert len(rotate(desk, leave_out=[9]).members) == 2


def test_a_change_by_hand_does_not_bring_back_a_key_that_was_retired_over_the_air(tmp_path):
    write_key(key_file := tmp_path / "swarm.key")
    [retired], in_use = read_keys(key_file), b"n" * 32
    Keyring(key_file, tmp_path).store([in_use])
    CliRunner().invoke(fanetd, ["rekey", "add", str(key_file), f"--state-dir={tmp_path}"])
    sealing, added = Keyring(key_file, tmp_path).keys
    assert sealing == in_use and added not in (retired, in_use)
