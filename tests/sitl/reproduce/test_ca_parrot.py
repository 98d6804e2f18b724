import sys
from pathlib import Path

import pytest

from fanetd_sitl.ns3.building import find_program
from fanetd_sitl.reproduce.ca_parrot import classifier, crossing, protocols, reproduce
from fanetd_sitl.reproduce.ca_parrot.flights import CHANNELS, Batch, Size
from fanetd_sitl.reproduce.ca_parrot.measures import bears_out
from fanetd_sitl.reproduce.estimates import Estimate
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.scenarios.load import load_scenario

TINY = Size(
    comparison=dict.fromkeys(CHANNELS, Batch(1, 3)),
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


@pytest.fixture
def study(tmp_path):
    study = Study("ca-parrot", False, tmp_path, 1, lambda *_: None)
    study.folder.mkdir()
    return study


def untested(study):
    return {row[0]: row[1] for row in study.findings.tables["claims"] if row[2] == "untested"}


@pytest.mark.needs("g++", "gsl-config")
def test_a_tiny_run_fills_the_manuals_page_and_tests_all_but_batmobile(study):
    reproduce(study, TINY)
    page = (Path(__file__).parents[3] / "docs" / "papers" / "ca-parrot.md").read_text()
    assert all(f"<!-- {name} -->" in page for name in study.findings.tables)
    assert [Path(each).name in page for each in study.findings.figures] == [True] * 5
    assert ["B.A.T.Mobile" in claim for claim in untested(study)] == [True] * 3
    claims = {row[0]: row[1] for row in study.findings.tables["claims"]}
    assert float(claims["Rural: so does one well under -5 m"].split()[0]) < -10


def test_without_ns3_its_claims_are_untested_and_the_rest_are_judged(study, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    find_program.cache_clear()
    protocols.run(study, TINY)
    assert "apt install" in untested(study)["Rural: delivery +48% on AODV"]
    assert not any(claim.endswith("on PARRoT") for claim in untested(study))
    assert "ns3" not in str(study.findings.tables["protocols"])


def test_without_the_training_libraries_the_classifiers_claims_are_untested(
    study, monkeypatch, tmp_path
):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['onnx'] = None\n")
    monkeypatch.setenv("PYTHONPATH", ":".join([str(tmp_path), *sys.path]))
    classifier.run(study, TINY)
    assert 'pip install ".[train]"' in untested(study)[classifier.FOREST_WINS]


@pytest.mark.parametrize(
    ("mean", "margin", "verdict"),
    [(9, 2, "holds"), (30, 2, "holds"), (5, 2, "does not hold"), (5, 6, "unclear")],
)
def test_a_claimed_change_needs_both_its_sign_and_its_size(mean, margin, verdict):
    assert bears_out(Estimate(mean, margin), 10) == verdict
    assert bears_out(Estimate(-mean, margin), -10) == verdict


def test_drones_change_their_parameters_as_they_cross_into_another_environment():
    scenario = load_scenario("crossing", traffic={"packets_per_s": 1})
    result, truths, beliefs = crossing.watch(scenario, seed=1)
    for environment, time_s in enumerate((15, 70, 135)):
        look = time_s // crossing.LOOK_EVERY_S - 1
        assert (truths[look] == environment).all()
        assert (beliefs[look] == environment).sum() >= 8
    assert result.pdr > 0.8
