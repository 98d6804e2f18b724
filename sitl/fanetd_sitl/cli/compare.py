import re
from pathlib import Path

import click

from fanetd.cli.common import format_table, json_option
from fanetd.errors import UserError
from fanetd_sitl.cli import common
from fanetd_sitl.compare.comparison import run_jobs
from fanetd_sitl.compare.jobs import Job
from fanetd_sitl.routers import choose_router
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scoring.result import Engine, Result

MAX_FLIGHTS = 100_000
DEFAULT_ROUTERS = {"sim": "predictive,oracle", "lab": "predictive,babeld"}


def _split(text: str) -> list[str]:
    return list(dict.fromkeys(part.strip() for part in text.split(",")))


def _parse_seeds(text: str) -> list[int]:
    seeds: list[int] = []
    for part in _split(text):
        found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not 0 < len(span) <= MAX_FLIGHTS:
            raise UserError(f"--seeds has {part!r}: give numbers or rising ranges, such as 1-5,9")
        seeds += span
    return list(dict.fromkeys(seeds))


@click.command(epilog=common.SCENARIO_HELP)
@click.option(
    "--routers",
    metavar="A,B",
    help="PROTOCOL[+POLICY][@MODEL], `oracle`, `ns3-aodv`, `ns3-olsr`, or in the lab peers such "
    "as babeld. Ratios are against the first.  [default: predictive, and oracle or babeld]",
)
@click.option("--scenarios", metavar="A,B", default="rural", show_default=True)
@click.option("--seeds", metavar="1-5,9", default="1-5", show_default=True)
@common.seconds_option
@click.option("--lab", "in_lab", is_flag=True, help="Fly real routers in real time.")
@common.out_option
@common.jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Simulate on this Dask cluster.")
@json_option
def compare(
    routers: str | None,
    scenarios: str,
    seeds: str,
    seconds: float | None,
    in_lab: bool,
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Fly each router through each scenario on the same seeds, and compare their scores."""
    engine: Engine = "lab" if in_lab else "sim"
    if in_lab and scheduler:
        raise UserError("labs must keep real time on this machine, so --lab cannot use --scheduler")
    names = _split(routers or DEFAULT_ROUTERS[engine])
    chosen = list(dict.fromkeys(choose_router(name, engine) for name in names))
    loaded = [load_scenario(name, seconds=seconds) for name in _split(scenarios)]
    if len({scenario.name for scenario in loaded}) < len(loaded):
        raise UserError("two scenarios have the same name: give one a `name` of its own")
    numbers = _parse_seeds(seeds)
    if len(chosen) * len(loaded) * len(numbers) > MAX_FLIGHTS:
        raise UserError(f"a comparison is limited to {MAX_FLIGHTS:,} flights")
    flights = [
        Job(engine, scenario, router, seed)
        for scenario in loaded
        for router in chosen
        for seed in numbers
    ]
    with common.counting() as show:
        results = run_jobs(
            flights, out, jobs, scheduler, lambda done: show("flights", done, len(flights))
        )
    _present(results, out, as_json)


def _present(results: list[Result], out: Path, as_json: bool) -> None:
    # scipy and matplotlib take a second to import: too long for --help, or for a refusal.
    from fanetd_sitl.compare.summary import summarise
    from fanetd_sitl.reports import comparison as report

    summaries = summarise(results)
    page = report.write_comparison(out, summaries, results)
    if as_json:
        click.echo(report.as_json(summaries, results))
    else:
        click.echo(f"{format_table(report.summary_rows(summaries))}\n\nReport: {page.resolve()}")
