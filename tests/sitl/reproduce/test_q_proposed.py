from pathlib import Path

from fanetd_sitl.reproduce.q_proposed import Size, reproduce
from fanetd_sitl.reproduce.study import Study


def test_a_tiny_run_fills_every_table_of_the_manuals_page(tmp_path):
    study = Study("q-proposed", False, tmp_path, 1, lambda *_: None)
    study.folder.mkdir()
    reproduce(study, Size(drones=(3, 5), carried_s=12, routed_s=6, seeds=2))

    tables, (figure,) = study.findings.tables, study.findings.figures
    page = (Path(__file__).parents[3] / "docs/papers/q-proposed.md").read_text()
    assert [name for name in tables if f"<!-- {name} -->" not in page] == []
    assert {name: len(rows) for name, rows in tables.items()} == {
        "claims": 13,
        "delivery": 9,
        "readings": 4,
    }
    assert Path(figure).read_bytes().startswith(b"\x89PNG")
