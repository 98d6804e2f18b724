from random import Random

import pytest
from pytest import approx

from fanetd.core.controllers.base import Setup
from fanetd.core.policies.formula import Formula
from fanetd.core.protocols.clusters.icra import IcraLearner
from fanetd.core.protocols.clusters.measures import Factors
from fanetd.core.protocols.clusters.qscr import QscrLearner
from fanetd.core.protocols.clusters.reports import Report, unpack_weights
from fanetd.core.settings import Routing

ENERGIES = {1: 1.0, 2: 0.0, 3: 0.0, 4: 0.0}


def start(kind=QscrLearner):
    learner = kind(Setup(Routing(), Formula, Random(1)), 0)
    learner.on_timer(0)
    return learner


def run_epoch(learner, leader, reporting=ENERGIES, changes=1, late_by=0):
    """Four drones in one cluster, whose reward under `qscr` is 1 if drone 1 leads, else 2/3."""
    epoch, _ = unpack_weights(learner.outbox.pop().payload)
    for node in reporting:
        factors = Factors(ENERGIES[node], 1, 1, 1, 1)
        report = Report(epoch - late_by, factors, 1, leader, changes, None, None)
        learner.on_report(node, report.pack(0), 0)
    learner.on_timer(0)


def test_an_update_takes_the_rates_that_the_reports_give():
    learner = start()
    run_epoch(learner, leader=2)
    assert (learner.updates, learner.action) == (0, 0)
    run_epoch(learner, leader=2)
    assert learner.q == {"00000": {0: approx(1 + 0.8 * (2 / 3 + 0.9 * 1 - 1))}}
    assert learner.describe(0)["alpha"] == 0.8


def test_qscr_comes_to_prefer_the_weights_that_make_the_fullest_battery_lead():
    learner, favoured = start(), []
    for _ in range(1500):
        favoured.append(learner.actions[learner.action].energy > 0.3)
        run_epoch(learner, leader=1 if favoured[-1] else 2)
    assert sum(favoured[:10]) < 3 and sum(favoured[-200:]) > 170


def test_icra_keeps_equal_weights_until_they_are_punished():
    learner = start(IcraLearner)
    for _ in range(20):
        run_epoch(learner, leader=1, changes=0)
        assert learner.action == 0
    run_epoch(learner, leader=1, changes=2)
    assert learner.action != 0


@pytest.mark.parametrize("poor", [{"reporting": [1]}, {"late_by": 1}])
def test_nothing_is_learned_unless_half_report_on_the_present_weights(poor):
    learner = start()
    run_epoch(learner, leader=1)
    for _ in range(3):
        run_epoch(learner, leader=1, **poor)
    run_epoch(learner, leader=1, reporting=[1, 2])
    assert learner.updates == 0
    run_epoch(learner, leader=1, reporting=[1, 2])
    assert learner.updates == 1


def test_a_table_is_restored_only_by_the_controller_that_saved_it():
    learner, successor = start(), start()
    for _ in range(5):
        run_epoch(learner, leader=1)
    saved = learner.save()
    successor.restore(saved)
    assert (successor.q, successor.updates) == (learner.q, 4)
    with pytest.raises(ValueError, match="not a table of icra"):
        start(IcraLearner).restore(saved)
    for damaged, cause in (
        (saved[:-1], "truncated"),
        (b'{"version": 2, "rows": []}', "version 2, and this fanetd reads 1"),
        (saved.replace(b'{"0":', b'{"16":'), "not a table of qscr"),
    ):
        with pytest.raises(ValueError, match=cause):
            successor.restore(damaged)
        assert successor.q == learner.q
