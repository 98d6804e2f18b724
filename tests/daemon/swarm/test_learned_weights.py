"""A real `fanetd ground` and broker steer real daemons: 4 (ground) - 0 - (1 or 2) - 3."""

import json
import re
from importlib import import_module

import pytest

from fanetd.core.protocols.clusters.qscr import Qscr, QscrLearner

pytestmark = pytest.mark.needs("ip", "mosquitto")


class RestlessLearner(QscrLearner):
    """Always explores and is saved often, so that the test need not wait for either."""

    exploration = 1.0

    def __init__(self, *arguments):
        super().__init__(*arguments)
        import_module("fanetd.ground.control_room").SAVE_EVERY_S = 0.5  # in the station's process


class Restless(Qscr):
    controller = RestlessLearner


def action_of(drone):
    weights = drone.status()["protocol_state"]["Weights"].split("(")[0]
    return QscrLearner.actions.index(tuple(map(float, re.findall(r"0\.\d+", weights))))


def test_the_ground_learns_the_worth_of_weights_that_a_far_drone_flew_by(fly):
    swarm = fly("ladder", router=f"{__file__}:Restless", routing={"clusters": {"epoch_s": 2}})
    table, flown = swarm[4].folder / "ground" / "controller-qscr.json", set()

    def has_learned_from_it():
        flown.add(str(action_of(swarm[3])))
        rows = json.loads(table.read_text())["q"].values() if table.exists() else []
        return any(row.get(action, 0) > 0 for row in rows for action in flown - {"0"})

    swarm.wait_until(has_learned_from_it, timeout=45)
    assert swarm[3].status()["tree"]["hops"] == 3

    swarm.cut(4)
    swarm.wait_until(lambda: "no controller" in " ".join(swarm[3].status()["warnings"]))
    assert "from the controller" in swarm[3].status()["protocol_state"]["Weights"]
    swarm.wait_until(lambda: swarm.path(3, 0) and swarm.path(0, 3))
