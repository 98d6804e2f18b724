from fanetd_sitl.reproduce import q_proposed
from studies import reproduced


def test_a_tiny_run_fills_every_table_of_the_manuals_page(tmp_path, monkeypatch):
    tiny = q_proposed.Size(drones=(3, 5), carried_s=12, routed_s=6, seeds=2)
    monkeypatch.setattr(q_proposed, "REDUCED", tiny)
    findings = reproduced("q-proposed", tmp_path)
    rows = {name: len(table) - 1 for name, table in findings.tables.items()}
    assert rows == {"claims": 12, "delivery": 8, "readings": 3} and len(findings.figures) == 1
