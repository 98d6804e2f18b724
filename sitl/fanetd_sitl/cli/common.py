"""What the harness commands share: options, the progress bar and how a flight ends."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import msgspec
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from fanetd.cli.common import format_table
from fanetd.errors import UserError
from fanetd_sitl.reports.scores import score_rows
from fanetd_sitl.scenarios.load import shipped_names
from fanetd_sitl.scoring.replay import Recording
from fanetd_sitl.scoring.result import Result

SCENARIO_HELP = f"SCENARIO is a TOML file or one of: {', '.join(shipped_names())}."

scenario_argument = click.argument("scenario", default="rural")
seed_option = click.option("--seed", type=click.IntRange(0, 2**32), default=1, show_default=True)
seconds_option = click.option(
    "--seconds",
    type=float,
    help="Length of the flight, warm-up included.  [default: the scenario's]",
)
policy_option = click.option("--policy", metavar="NAME", help="[default: the protocol's own]")
model_option = click.option("--model", metavar="FILE", help="Fly this, not the shipped model.")
jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), help="Flights at once.  [default: what fits]"
)
out_option = click.option(
    "--out",
    type=Path,
    metavar="DIR",
    default="results",
    show_default=True,
    help="Gets the results. Flights that are already there are not flown again.",
)


def progress_bar() -> Progress:
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not console.is_terminal,
    )


@contextmanager
def counting() -> Iterator[Callable[[str, int, int], None]]:
    """Shows (what, done, total) as a bar, or as lines where there is no terminal."""
    with progress_bar() as bar:
        task = bar.add_task("")

        def show(what: str, done: int, total: int) -> None:
            text = f"{done} of {total} {what}"
            bar.update(task, completed=done, total=total, description=text)
            if bar.disable:
                click.echo(text, err=True)

        yield show


def check_writable(file: Path | None) -> None:
    """Before the work, so that a typing mistake does not waste it."""
    if file and (file.is_dir() or not file.resolve().parent.is_dir()):
        raise UserError(f"cannot write {file}: give a file in a folder that exists")
    if file and not os.access(file.absolute().parent, os.W_OK):
        raise UserError(f"cannot write {file}: its folder is not writable")


def present(
    result: Result, recording: Recording | None, report: Path | None, as_json: bool
) -> None:
    if report and recording:
        from fanetd_sitl.reports.flight import write_flight_report

        try:
            write_flight_report(report, result, recording)
            result.report = str(report.resolve())
        except UserError as error:
            result.warnings.append(str(error))
    for warning in result.warnings:
        click.echo(f"Warning: {warning}", err=True)
    if as_json:
        click.echo(msgspec.json.encode(result))
        return
    click.echo(f"{result.router} in {result.scenario}, seed {result.seed}, {result.seconds:g} s\n")
    click.echo(format_table(score_rows(result)))
    if result.report:
        click.echo(f"\nReport: {result.report}")
