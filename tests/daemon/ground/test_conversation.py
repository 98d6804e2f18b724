"""What someone with access to the broker can and cannot do."""

import ast
from pathlib import Path
from random import Random

import msgspec
import pytest

from desk_swarm import GROUND_SECRET, HOME, KEY, Desk, Drone, address, status_of
from fanetd.core.wire.addresses import MAX_NODES
from fanetd.ground import logic
from fanetd.ground.logic.channel import GROUND, Channel
from fanetd.ground.logic.dispatcher import Dispatcher
from fanetd.ground.logic.picture import describe_swarm
from fanetd.ground.logic.report import make_report
from fanetd.ground.logic.roster import Roster

PURE = {"collections", "ipaddress", "statistics", "typing"}
PURE |= {"cryptography", "msgspec", "numpy", "pymap3d"}
OURS = ("fanetd.core", "fanetd.errors", "fanetd.ground.logic")
OURS += ("fanetd.inference.identity", "fanetd.inference.refusal")


def test_the_logic_imports_no_clock_no_io_and_no_global_randomness():
    imported = set()
    for path in Path(logic.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported |= {f"{node.module}.{each.name}" for each in node.names}
            elif isinstance(node, ast.Name):
                assert node.id not in ("open", "print", "input"), path
    others = {each for each in imported if each.split(".")[0] not in PURE}
    assert {each for each in others if not each.startswith(OURS)} == {"random.Random"}


def test_a_report_arrives_but_the_broker_cannot_read_it():
    desk = Desk(1)
    drone = desk.drones[1]
    drone.status = status_of(1, warnings=["a secret"])
    plain = msgspec.msgpack.encode(make_report(drone.status, drone.tracker.path(1, 2), 1, 1))
    sealed = drone.report(1)
    assert not any(plain[at : at + 4] in sealed for at in range(len(plain) - 4))
    desk.dispatcher.receive(drone.address, sealed, 1)
    picture = describe_swarm(desk.dispatcher, 1)
    assert picture["nodes"][0]["position"] == pytest.approx(HOME, abs=2e-5)
    assert picture["warnings"] == ["10.77.0.1: a secret"]


def test_replayed_late_misaddressed_and_damaged_reports_are_refused_by_name():
    desk = Desk(2)
    dispatcher, drone = desk.dispatcher, desk.drones[1]
    dispatcher.refused.clear()
    dispatcher.receive(drone.address, first := drone.report(1), 1)
    dispatcher.receive(drone.address, first, 1.1)
    dispatcher.receive(address(2), drone.report(2), 2)
    dispatcher.receive(drone.address, drone.report(3), 5)
    assert dispatcher.refused == {"replayed": 1, "bad_seal": 1, "delayed": 1}
    whole = drone.report(6)
    for damaged in [*(whole[:size] for size in range(len(whole))), whole + b"x", whole * 100]:
        assert dispatcher.receive(drone.address, damaged, 6) is None
    assert dispatcher.nodes[drone.address].heard_at == 1


def test_a_recorded_flight_means_nothing_to_a_restarted_station():
    desk = Desk(0)
    drone, recorded = Drone(1, desk.rng), []
    for now in range(5):
        recorded.append(drone.report(now))
        if answer := desk.dispatcher.receive(drone.address, recorded[-1], now):
            drone.hear(answer, now)
    assert desk.dispatcher.nodes
    restarted = Dispatcher([KEY], set(), Roster({}), desk.rng)
    for now, payload in enumerate(recorded):
        restarted.receive(drone.address, payload, now)
    assert (restarted.nodes, restarted.refused) == ({}, {"unproven": 5})


def test_a_lost_greeting_is_repeated():
    desk = Desk(0)
    desk.drones[1] = Drone(1, desk.rng)
    assert desk.report(desk.drones[1])
    desk.talk(rounds=2)
    assert address(1) in desk.dispatcher.nodes


def test_an_order_is_obeyed_once_and_only_while_it_is_fresh():
    desk = Desk(1)
    drone = desk.drones[1]
    desk.dispatcher.rotate(desk.dispatcher.roster.known, GROUND_SECRET, allow_unsaved=False)
    late = desk.report(drone)
    desk.now += 2
    drone.hear(late, desk.now)
    assert (drone.ring.keys, drone.reporter.refused) == ([KEY], {"delayed": 1})
    order = desk.report(drone)
    assert drone.reporter.receive(order, desk.now)
    assert not drone.reporter.receive(order, desk.now)
    assert drone.reporter.refused["replayed"] == 1


def test_nonsense_from_a_holder_of_the_key_breaks_nothing():
    desk, rng = Desk(2), Random(2)
    channel = Channel([KEY], address(3), GROUND, rng, 0)
    channel.open(desk.dispatcher.receive(address(3), channel.seal(b"", 0), 0), 0)
    status = status_of(3, [1, 2], {1: 1, 2: 1}, ["text"], battery=0.5, mode="auto", system_id=3)
    good = msgspec.msgpack.encode(make_report(status, desk.drones[1].tracker.path(0, 4), 1, 0))
    for step in range(1500):
        message, now = bytearray(good), step / 700
        for _ in range(rng.randint(1, 3)):
            message[rng.randrange(len(message))] = rng.randrange(256)
        desk.dispatcher.receive(address(3), channel.seal(bytes(message), now), now)
        if step % 5 == 0:
            msgspec.json.encode(describe_swarm(desk.dispatcher, now))
    assert 100 < desk.dispatcher.refused["malformed"] < 1400


def test_tables_are_bounded():
    desk = Desk(0)
    for number in range(MAX_NODES + 20):
        drone = desk.drones[number + 1] = Drone(1, desk.rng)
        drone.address += number
        drone.boot(0)
        desk.talk(number + 1, rounds=2)
    assert len(desk.dispatcher.nodes) == len(desk.dispatcher.roster.known) == MAX_NODES


def test_the_largest_swarm_reports_rarely_and_still_fits():
    desk = Desk(1)
    others = range(2, 255)
    drone = desk.drones[1]
    warnings = [f"{each}" + "é" * 900 for each in range(9)]
    drone.status = status_of(1, others, dict(zip(others, others, strict=True)), warnings)
    desk.talk()
    assert len(desk.dispatcher.nodes[drone.address].routes) == 253
    assert drone.reporter.interval_s > 15
