import json
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import click

from fanetd.autopilot.replay import HORIZONS_S, Moment, Replay, score
from fanetd.autopilot.tlog import open_log
from fanetd.cli.common import format_table, json_option, print_json_array
from fanetd.core.motion.geodesy import to_geodetic
from fanetd.errors import UserError

PREDICTION_COLUMNS = ("time_boot_ms", "horizon_s", "lat", "lon", "alt_m")


@click.command()
@click.argument("log", type=Path)
@click.option("--predictions", is_flag=True, help="Print every prediction as CSV instead.")
@click.option(
    "--system-id",
    type=click.IntRange(1, 255),
    metavar="N",
    help="The vehicle to follow, in a log of several.",
)
@json_option
def replay(log: Path, predictions: bool, system_id: int | None, as_json: bool) -> None:
    """Run a telemetry log (.tlog) through the router's own prediction, and report its error."""
    run = Replay(open_log(log), system_id)
    moments = run.moments()
    if not (first := next(moments, None)):
        if run.telemetry.system_id is None:
            raise UserError(f"{log} holds no MAVLink from an autopilot: is it a .tlog?")
        raise UserError("; ".join([f"{log} holds no usable position", *run.warnings]))
    if predictions:
        _print_predictions(chain([first], moments), as_json)
    else:
        scores = score(chain([first], moments))
        result = {"system_id": run.telemetry.system_id, **scores, "warnings": run.warnings}
        click.echo(json.dumps(result) if as_json else _describe(result))
    for warning in run.warnings:
        click.echo(f"Warning: {warning}", err=True)


def _print_predictions(moments: Iterable[Moment], as_json: bool) -> None:
    rows = (
        (moment.time_boot_ms, horizon, *to_geodetic(position))
        for moment in moments
        for horizon, position in zip(HORIZONS_S, moment.predicted, strict=True)
    )
    if as_json:
        print_json_array(dict(zip(PREDICTION_COLUMNS, row, strict=True)) for row in rows)
    else:
        print(",".join(PREDICTION_COLUMNS))
        for row in rows:
            print("{},{:g},{:.7f},{:.7f},{:.2f}".format(*row))


def _describe(result: dict[str, Any]) -> str:
    header = [
        "Ahead (s)",
        "Predictions",
        "Mean error (m)",
        "95% within (m)",
        "Constant velocity (m)",
    ]
    table = format_table([header, *(list(row.values()) for row in result["horizons"])])
    return f"System {result['system_id']}, {result['positions']} positions\n\n{table}"
