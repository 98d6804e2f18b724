from pathlib import Path

import click
import msgspec

from fanetd.cli.common import format_table, json_option
from fanetd_sitl.cli import common
from fanetd_sitl.reproduce.papers import PAPERS


@click.command(epilog=f"PAPER is one of: {', '.join(PAPERS)}.")
@click.argument("paper", type=click.Choice(list(PAPERS), case_sensitive=False), metavar="PAPER")
@click.option("--full", is_flag=True, help="At the paper's own size, which takes hours or days.")
@common.out_option
@common.jobs_option
@json_option
def reproduce(paper: str, full: bool, out: Path, jobs: int | None, as_json: bool) -> None:
    """Run a paper's experiments, draw its figures, and test its claims.

    `ranking` flies every protocol through every routing paper's scenario.
    Stop it at any time: the same command goes on where it was.
    """
    from fanetd_sitl.reproduce.study import Study

    with common.counting() as show:
        findings = Study(paper, full, out, jobs, show).run()
    if as_json:
        click.echo(msgspec.json.encode(findings))
        return
    for name, rows in findings.tables.items():
        click.echo(f"{name.capitalize()}\n\n{format_table(rows)}\n")
    for figure in findings.figures:
        click.echo(f"Figure: {figure}")
