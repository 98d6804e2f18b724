from msgspec import structs

from fanetd_sitl import Simulation
from fanetd_sitl.reproduce import ranking
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.scenarios.load import load_scenario
from studies import reproduced


def test_places_follow_each_measures_direction_and_ties_share_one():
    flight = Simulation("chain", seconds=4).run()

    def flights(pdr, air):
        return [
            structs.replace(flight, pdr=pdr + gap, control_air_ms_per_s=air) for gap in (0, 0.1)
        ]

    flown = {"a": flights(0.5, 1), "predictive": flights(0.7, 3), "b": flights(0.5, 2)}
    rows = ranking.rank(flown, [ranking.LIFETIME])
    assert [(row[0], row[1], row[4], row[-1]) for row in rows] == [
        ("`predictive`", "75.0 (1)", "", "3.00 (3)"),
        ("`a`", "55.0 (2)", "", "1.00 (1)"),
        ("`b`", "55.0 (2)", "", "2.00 (2)"),
    ]
    assert ranking.judge_lead(flown, ranking.DELIVERY)[1:] == ["`a`", "+20.0 ± 0.0", "holds"]
    flown["b"] = flights(0.8, 2)
    behind = ranking.judge_lead(flown, ranking.DELIVERY)
    assert behind[1:] == ["`b`", "-10.0 ± 0.0", "does not hold"]


def test_every_protocol_flies_every_papers_scenario(tmp_path, monkeypatch):
    def briefly(name):
        lifetime = {"carried_for_s": 1} if name == "q-proposed" else {}
        return load_scenario(name, drones=5, seconds=4, traffic=lifetime)

    monkeypatch.setattr(ranking, "load_scenario", briefly)
    monkeypatch.setattr(ranking, "REDUCED_SEEDS", 1)
    monkeypatch.setattr(Study, "has_ns3", lambda _: False)
    findings = reproduced("ranking", tmp_path)
    flown = {(row[0], row[1]) for row in findings.tables["ranking"][1:] if row[2]}
    assert flown == {(f"`{a}`", f"`{b}`") for a in ranking.SCENARIOS for b in ranking.PROTOCOLS}
