"""Runs `fanetd reproduce` in this process, and holds its findings against the manual."""

from pathlib import Path

from fanetd_sitl.reproduce.study import Study

PAGES = Path(__file__).parents[1] / "docs" / "papers"


def study_of(paper, out):
    return Study(paper, False, out, 1, lambda *_: None)


def reproduced(paper, out):
    """The findings, each table and figure of which has its place on the paper's page."""
    findings, page = study_of(paper, out).run(), (PAGES / f"{paper}.md").read_text()
    assert [name for name in findings.tables if f"<!-- {name} -->" not in page] == []
    for figure in map(Path, findings.figures):
        assert figure.name in page and figure.read_bytes().startswith(b"\x89PNG")
    return findings
