import pytest

from desk_swarm import Desk, status_of
from fanetd.core.motion.tracker import Tracker
from fanetd.ground.logic.picture import describe_swarm
from hosted_ground import measure


def chain(desk):
    desk.drones[1].status = status_of(1, [2], {2: 2, 3: 2})
    desk.drones[2].status = status_of(2, [1, 3], {1: 1, 3: 3})
    desk.drones[3].status = status_of(3, [2], {1: 2, 2: 2})
    desk.talk()
    return desk


def column(desk, key):
    return [node[key] for node in describe_swarm(desk.dispatcher, desk.now)["nodes"]]


def test_hosted_by_the_simulator_it_foresees_most_cut_offs():
    scores = measure("rural", seeds=[1], seconds=200)
    assert scores["cut-offs"] >= 3
    assert scores["warned 5 s before"] > 0.7
    assert scores["warnings that came true"] > 0.6
    assert scores["median report bytes"] < 200


def test_a_silent_relay_goes_stale_and_those_behind_it_lose_their_route():
    desk = chain(Desk(3))
    assert column(desk, "route")[2] == ["10.77.0.1", "10.77.0.2", "10.77.0.3"]
    assert column(desk, "cut_off_in_s") == [None] * 3
    desk.now += 4
    desk.talk(1, 3)
    assert column(desk, "stale") == [False, True, False]
    assert (column(desk, "route")[2], column(desk, "cut_off_in_s")[2]) == (None, 0)


def test_a_relay_without_a_position_still_relays():
    desk = Desk(3)
    desk.drones[2].tracker = Tracker()
    chain(desk)
    assert column(desk, "position")[1] is None
    assert column(desk, "cut_off_in_s") == [None] * 3


def test_a_routing_loop_is_no_route():
    desk = chain(Desk(3))
    desk.drones[2].status = status_of(2, [1], {3: 1})
    desk.talk()
    assert column(desk, "route")[2] is None


@pytest.mark.parametrize(
    ("first", "second", "warning"),
    [
        (
            {"system_id": 1},
            {"system_id": 1},
            "two vehicles have system id 1: 10.77.0.1 and 10.77.0.2",
        ),
        ({"warnings": ["same"]}, {"warnings": ["same"]}, "10.77.0.1, 10.77.0.2: same"),
        ({"battery": 0.9}, {"battery": 0.1}, "10.77.0.2: the battery is low"),
    ],
)
def test_warnings_name_the_nodes(first, second, warning):
    desk = Desk(2)
    desk.drones[1].status, desk.drones[2].status = status_of(1, **first), status_of(2, **second)
    desk.talk()
    assert describe_swarm(desk.dispatcher, desk.now)["warnings"] == [warning]
