import csv
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import isnan
from pathlib import Path

import click

from fanetd.errors import UserError
from fanetd.tables import as_text
from fanetd_sitl.flights.content import MissionFile, TrackFile
from fanetd_sitl.flights.read import read_flight
from fanetd_sitl.scenarios.load import load_scenario, shipped_names
from fanetd_sitl.scenarios.schema import MAX_SECONDS, MISSION_ACCELERATION
from fanetd_sitl.world.airframe import TICK_S, State, fly_mission
from fanetd_sitl.world.frame import LocalFrame
from fanetd_sitl.world.motion import plan_flights

COLUMNS = ("time_s", "node", "x_m", "y_m", "z_m")
TICKS_PER_ROW = 2
ENDLESS_CUT_S = 3600.0
LONGEST_MISSION_S = 86_400.0

Row = tuple[float, str, Sequence[float]]


@click.command()
@click.argument("file", type=Path)
@click.option(
    "--seconds",
    type=click.FloatRange(1, MAX_SECONDS),
    help="Stop after this long.  [default: at the end; 3600 if a mission has none]",
)
@click.option(
    "--speed",
    type=click.FloatRange(0.1, 300),
    help="A mission's speed in m/s, until it orders one.  [default: a plan's own, else 10]",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32), default=1, show_default=True, help="For a scenario."
)
def track(file: Path, seconds: float | None, speed: float | None, seed: int) -> None:
    """Print a flight as CSV: time_s,node,x_m,y_m,z_m, in metres east, north and up.

    FILE is a mission (.waypoints, .txt, .plan), a telemetry log (.tlog), CSV with named columns,
    an ns-2 movement file, or a scenario (.toml, or a shipped name).
    """
    if isnan(seconds or 0) or isnan(speed or 0):
        raise click.BadParameter("--seconds and --speed must be numbers")
    is_scenario = file.suffix.lower() == ".toml" or str(file) in shipped_names()
    content = None if is_scenario else read_flight(file)
    for warning in content.warnings if content else []:
        click.echo(f"Warning: {file}: {warning}", err=True)
    if isinstance(content, MissionFile):
        content.speed = speed or content.speed
        rows = _mission_rows(content, seconds)
    elif speed:
        raise UserError(f"--speed is for missions, and {file} is not one")
    else:
        rows = _recorded_rows(content, seconds) if content else _scenario_rows(file, seconds, seed)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    for time, node, place in rows:
        writer.writerow([f"{time:.3f}", as_text(node), *(f"{each:z.3f}" for each in place)])


def _mission_rows(mission: MissionFile, seconds: float | None) -> Iterator[Row]:
    limit = seconds or (ENDLESS_CUT_S if mission.is_endless else LONGEST_MISSION_S)
    flight = fly_mission(mission, LocalFrame(mission.origin), MISSION_ACCELERATION)
    yield from _sample(flight, "0", limit)
    if seconds is None and next(flight, None):
        click.echo(f"Warning: stopped after {limit:g} s; --seconds sets the length", err=True)


def _scenario_rows(file: Path, seconds: float | None, seed: int) -> Iterator[Row]:
    scenario = load_scenario(str(file), seconds=seconds)
    flights = enumerate(plan_flights(scenario, seed))
    return (row for node, each in flights for row in _sample(each, str(node), scenario.seconds))


def _sample(flight: Iterable[State], node: str, seconds: float) -> Iterator[Row]:
    row = None
    for tick, state in enumerate(islice(flight, round(seconds / TICK_S) + 1)):
        row = tick * TICK_S, node, state[:3]
        if tick % TICKS_PER_ROW == 0:
            yield row
            row = None
    if row:
        yield row


def _recorded_rows(content: TrackFile, seconds: float | None) -> Iterator[Row]:
    for node, rows in content.tracks.items():
        for time, *place in rows.tolist():
            if seconds is None or time <= seconds:
                yield time, node, place
