from fanetd_sitl.reproduce import qscr
from fanetd_sitl.reproduce.qscr.findings import Sweep, judge
from fanetd_sitl.reproduce.qscr.flights import CASES, Observed
from studies import reproduced, study_of


def test_a_tiny_study_runs_from_flights_to_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(qscr, "REDUCED", qscr.Size(1, (4,), 2000, 30, 6, 16))
    findings = reproduced("qscr", tmp_path)
    assert len(findings.figures) == 3
    assert {verdict for *_, verdict in findings.tables["claims"][1:]} == {"unclear", "untested"}
    # The weakest battery holds a little over a quarter of 16 J, and gives 1 or 2 W.
    assert 2 <= float(findings.tables["variants"][1][1]) <= 7


def test_verdicts_follow_the_direction_of_each_claim(tmp_path):
    def flights(value):
        return [Observed(*[value + seed] * len(Observed.__struct_fields__)) for seed in range(3)]

    values = {"qscr": 100, "icra": 90, "wca": 110}
    sweep = {(case, 9, router): flights(each) for case in CASES for router, each in values.items()}
    judge(study := study_of("qscr", tmp_path), Sweep([9], sweep))
    verdicts = {claim: verdict for claim, _, verdict in study.findings.tables["claims"]}
    assert verdicts["Lives longer than ICRA"] == verdicts["Uses less energy than WCA"] == "holds"
    assert verdicts["Lives longer than WCA"] == "does not hold"
    assert verdicts["Uses less energy than ICRA"] == "does not hold"
