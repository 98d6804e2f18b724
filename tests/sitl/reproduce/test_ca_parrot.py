import sys

import pytest

from fanetd_models.environment.reproduce import FOREST_WINS, compare_learners
from fanetd_sitl.compare.jobs import Job
from fanetd_sitl.ns3.building import find_program
from fanetd_sitl.reproduce.ca_parrot import crossing, flights, protocols
from fanetd_sitl.reproduce.ca_parrot.flights import CHANNELS, Batch, Size
from fanetd_sitl.reproduce.ca_parrot.measures import bears_out
from fanetd_sitl.reproduce.estimates import Estimate
from fanetd_sitl.routers import Router
from fanetd_sitl.scenarios.load import load_scenario
from studies import reproduced, study_of

TINY = Size(
    comparison=dict.fromkeys(CHANNELS, Batch(1, 1.5)),
    sweep=Batch(1, 3),
    swept=["rural"],
    splits_stream=True,
    range_budgets_m={"rural": [-100], "urban": [20]},
    weights=[2],
    fractions=[0.5],
    crossing=Batch(1, 5),
    classifier_flights=2,
    folds=2,
)


def untested(findings):
    return {row[0]: row[1] for row in findings.tables["claims"] if row[2] == "untested"}


@pytest.mark.needs("g++", "gsl-config")
def test_a_tiny_run_fills_the_manuals_page_and_tests_all_but_batmobile(tmp_path, monkeypatch):
    monkeypatch.setattr(flights, "REDUCED", TINY)
    findings = reproduced("ca-parrot", tmp_path)
    assert len(findings.figures) == 5
    assert ["B.A.T.Mobile" in claim for claim in untested(findings)] == [True] * 3
    claims = {row[0]: row[1] for row in findings.tables["claims"]}
    assert float(claims["Rural: so does one well under -5 m"].split()[0]) < -10


def test_without_ns3_its_claims_are_untested_and_the_rest_are_judged(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    find_program.cache_clear()
    protocols.run(study := study_of("ca-parrot", tmp_path), TINY)
    assert "apt install" in untested(study.findings)["Rural: delivery +48% on AODV"]
    assert not any(claim.endswith("on PARRoT") for claim in untested(study.findings))
    assert "ns3" not in str(study.findings.tables["protocols"])


def test_without_the_training_libraries_the_classifiers_claims_are_untested(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnx", None)
    compare_learners(study := study_of("ca-parrot", tmp_path), TINY)
    assert untested(study.findings)[FOREST_WINS] == "needs the `train` extra"


@pytest.mark.parametrize(
    ("mean", "margin", "verdict"),
    [(9, 2, "holds"), (30, 2, "holds"), (5, 2, "does not hold"), (5, 6, "unclear")],
)
def test_a_claimed_change_needs_both_its_sign_and_its_size(mean, margin, verdict):
    assert bears_out(Estimate(mean, margin), 10) == verdict
    assert bears_out(Estimate(-mean, margin), -10) == verdict


def test_drones_change_their_parameters_as_they_cross_into_another_environment():
    scenario = load_scenario("crossing", traffic={"packets_per_s": 1})
    watched = crossing.watch(Job("sim", scenario, Router("ca-parrot"), 1))
    for environment, time_s in enumerate((15, 70, 135)):
        look = time_s // crossing.LOOK_EVERY_S - 1
        assert set(watched.truths[look]) == {environment}
        assert watched.beliefs[look].count(environment) >= 8
    assert watched.result.pdr > 0.8
