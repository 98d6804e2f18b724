"""A model's way from the dispatcher to a node's inbox, on a made-up clock."""

from base64 import b64encode
from random import Random

import pytest

from desk_swarm import GROUND_SECRET, KEY, Desk, address, status_of
from fanetd.core.wire.sections import BadFrame
from fanetd.errors import UserError
from fanetd.ground.logic import orders
from fanetd.ground.logic.channel import GROUND, Channel
from fanetd.ground.logic.delivery import BURST_S, JOB_LIFE_S, PART_BYTES
from fanetd.ground.logic.inbox import REPEATS_OF_OUTCOME
from fanetd.ground.logic.membership import choose_members
from fanetd.ground.logic.report import read_report
from fanetd.ground.pushing import Pushing
from fanetd.inference.identity import model_id
from fanetd.inference.refusal import MAX_MODEL_BYTES, Refused

CONTENT = Random(1).randbytes(10 * PART_BYTES + 1)
OLD, NEW = "0" * 12, model_id(CONTENT)


class ModelDesk(Desk):
    def __init__(self, count):
        super().__init__(count)
        for number in self.drones:
            self.hold(number)
        self.talk()
        self.restart_commands()

    def restart_commands(self):
        self.commands = Pushing(self.dispatcher, self.drones[1].ring, lambda: self.now).handlers

    def hold(self, number, *pushed):
        model = {"id": [*pushed, OLD][0], "source": "pushed", "pushed": [*pushed], "saved": True}
        self.drones[number].status = status_of(number) | {"model": model}

    def order(self, command, *to, secret=GROUND_SECRET, **more):
        request = {"secret": b64encode(secret).decode(), "to": [*map(address, to)]}
        return self.commands[command](request | more)

    def push(self, *to, content=CONTENT, rate=10**7, **more):
        return self.order(
            "push", *to, content=b64encode(content).decode(), bytes_per_s=rate, **more
        )

    def state(self, number):
        return self.commands["models"]({})[number - 1]["order"]

    def task(self, number):
        return self.drones[number].inbox.next_task()


def test_a_model_goes_only_to_the_named_node_and_its_outcome_comes_back():
    desk = ModelDesk(3)
    desk.push(2)
    desk.talk(rounds=12)
    assert desk.state(2)["state"] == "trying the model"
    assert (desk.task(1), desk.task(3), desk.state(3)) == (None, None, None)
    task = desk.task(2)
    assert task.content == CONTENT
    desk.drones[2].inbox.finish(task.job, Refused("slow", "é" * 500))
    desk.talk()
    assert desk.state(2)["refusal"] == "slow"
    assert not desk.dispatcher.delivery.under_way(address(2)), "the secret is still held"

    desk.talk(rounds=REPEATS_OF_OUTCOME)
    assert desk.drones[2].inbox.receipt() is None and desk.task(2) is None


@pytest.mark.parametrize("seed", range(5))
def test_it_arrives_through_loss_repeats_and_reconnections(seed):
    desk, rng, parts = ModelDesk(1), Random(seed), 0
    drone = desk.drones[1]
    desk.push()
    for _ in range(500):
        if rng.random() < 0.1:
            drone.reconnect(desk.now)
        for answer in [desk.report(drone) for _ in range(rng.choice([1, 1, 2]))]:
            if answer and rng.random() < 0.6:
                parts += len(answer) > PART_BYTES
                drone.hear(answer, desk.now)
    assert desk.task(1).content == CONTENT
    assert parts < 30


def test_a_second_push_of_a_file_resumes_and_a_rebooted_node_starts_again():
    desk = ModelDesk(2)
    desk.push()
    desk.talk(rounds=8)
    desk.push()
    desk.drones[2].boot(desk.now)
    desk.talk(rounds=4)
    assert desk.task(1).content == CONTENT and not desk.task(2)
    desk.talk(rounds=10)
    assert desk.task(2).content == CONTENT


def test_all_nodes_together_get_no_more_than_the_rate():
    desk, sent, rate = ModelDesk(10), 0, 20_000
    desk.push(rate=rate)
    started = desk.now
    while desk.now < started + 10:
        for drone in desk.drones.values():
            if answer := desk.report(drone):
                sent += len(answer)
                drone.hear(answer, desk.now)
    assert 10 * rate < sent < 1.1 * (10 + BURST_S) * rate


def test_a_node_that_cannot_obey_is_named_and_holds_nothing():
    desk = ModelDesk(4)
    desk.drones[2].ring.ground_key = orders.ground_public_key(b"x" * 32)
    desk.drones[3].ring.ground_key = None
    desk.drones[4].status = status_of(4)
    desk.talk()
    assert len(desk.push()["to"]) == 3
    desk.push(4)
    desk.talk(rounds=20)
    assert [desk.state(n)["refusal"] for n in (2, 3, 4)] == ["unsigned"] * 2 + ["runs-no-model"]
    assert [desk.drones[n].inbox.receipt() for n in (2, 3, 4)] == [None] * 3


@pytest.mark.parametrize("order", [orders.RollBack(1, NEW), orders.ModelPart(1, OLD, 9, 0, b"x")])
def test_a_holder_of_the_swarm_key_can_neither_forge_nor_replay_an_order(order):
    desk = ModelDesk(1)
    drone, lost = desk.drones[1], Channel([KEY], GROUND, address(1), desk.rng, 0)
    with pytest.raises(BadFrame, match="unproven"):
        lost.open(drone.report(1), 1)
    drone.hear(lost.seal(b"", 1), 1)
    old_ticket = read_report(lost.open(drone.report(1), 1)).keys.ticket
    recorded = orders.sign(order, drone.address, old_ticket, GROUND_SECRET)
    ticket = read_report(lost.open(drone.report(9), 9)).keys.ticket
    drone.hear(lost.seal(recorded, 9), 9)
    drone.hear(lost.seal(orders.sign(order, drone.address, ticket, b"x" * 32), 9), 9)
    assert drone.inbox.receipt() is None
    assert drone.reporter.refused.keys() >= {"expired", "bad_signature"}

    drone.hear(lost.seal(orders.sign(order, drone.address, ticket, GROUND_SECRET), 9), 9)
    assert drone.inbox.receipt()


@pytest.mark.parametrize(("size", "reason"), [(MAX_MODEL_BYTES + 1, "oversized"), (4, "cut-off")])
def test_a_node_checks_the_size_and_the_content_for_itself(size, reason):
    inbox = Desk(1).drones[1].inbox
    inbox.take(orders.ModelPart(1, NEW, size, 0, b"half"))
    assert inbox.receipt().refusal[0] == reason and not inbox.next_task()


def test_a_node_that_returns_much_later_gets_no_old_order():
    desk = ModelDesk(1)
    desk.push()
    desk.now += JOB_LIFE_S
    desk.talk(rounds=20)
    assert desk.state(1)["refusal"] == "expired" and not desk.task(1)


def test_a_drone_left_out_of_a_change_of_keys_holds_up_no_push_and_no_later_change():
    desk = ModelDesk(3)
    members = choose_members(desk.dispatcher, {address(3)}, set(), desk.now)
    desk.dispatcher.rotate(members, GROUND_SECRET, allow_unsaved=False)
    desk.talk(rounds=7)
    desk.now += 10
    desk.talk()
    assert desk.push()["to"] == ["10.77.0.1", "10.77.0.2"]
    assert choose_members(desk.dispatcher, set(), set(), desk.now) == members


def test_a_rollback_undoes_the_latest_push_and_ends_one_that_is_under_way():
    desk, earlier = ModelDesk(3), "1" * 12
    desk.hold(1, earlier)
    desk.hold(2, NEW, earlier)
    desk.push(3)
    desk.talk(rounds=3)
    assert desk.order("rollback", model=None)["model"] == NEW
    desk.talk(rounds=20)
    assert {(task.model, task.content) for task in map(desk.task, desk.drones)} == {(NEW, None)}

    desk.dispatcher.delivery.errands.clear()
    desk.restart_commands()
    with pytest.raises(UserError, match=f"name the model.*{earlier}"):
        desk.order("rollback", model=None)
    assert desk.order("rollback", 1, model=None)["model"] == earlier


def test_a_bad_request_is_named_and_starts_nothing():
    desk = ModelDesk(1)
    for attempt, complaint in [
        (lambda: desk.push(secret=b"x" * 32), "public half"),
        (lambda: desk.push(9), "never heard from 10.77.0.9"),
        (lambda: desk.push(content=bytes(MAX_MODEL_BYTES + 1)), "oversized"),
        (lambda: desk.push(rate=0), "bytes_per_s"),
        (lambda: desk.order("rollback", model=None), "holds a pushed model"),
        (lambda: desk.order("rollback", model=NEW), "holds a pushed model"),
    ]:
        with pytest.raises(UserError, match=complaint):
            attempt()
    assert desk.state(1) is None
