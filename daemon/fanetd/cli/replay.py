import json
from pathlib import Path
from typing import Any

import click

from fanetd.autopilot.replay import HORIZONS_S, Moment, Replay, score
from fanetd.autopilot.tlog import Tlog
from fanetd.cli.common import format_table, json_option
from fanetd.core.motion.geodesy import to_geodetic
from fanetd.errors import UserError

MAX_LOG_BYTES = 200_000_000
PREDICTION_COLUMNS = ("time_boot_ms", "horizon_s", "lat", "lon", "alt_m")

system_id_option = click.option(
    "--system-id",
    type=click.IntRange(1, 255),
    metavar="N",
    help="The vehicle to follow, in a log of several.",
)


def open_log(path: Path) -> Tlog:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_LOG_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_LOG_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_LOG_BYTES:,} bytes")
    if content.startswith(b"\xa3\x95"):
        raise UserError(f"{path} is an onboard DataFlash log: give the ground station's .tlog")
    return Tlog(content)


@click.command()
@click.argument("log", type=Path)
@click.option("--predictions", is_flag=True, help="Print every prediction as CSV instead.")
@system_id_option
@json_option
def replay(log: Path, predictions: bool, system_id: int | None, as_json: bool) -> None:
    """Run a telemetry log (.tlog) through the router's own prediction, and report its error."""
    run = Replay(open_log(log), system_id)
    moments = list(run.moments())
    if not moments:
        if run.telemetry.system_id is None:
            raise UserError(f"{log} holds no MAVLink from an autopilot: is it a .tlog?")
        raise UserError("; ".join([f"{log} holds no usable position", *run.warnings]))
    for warning in run.warnings:
        click.echo(f"Warning: {warning}", err=True)
    if predictions:
        _print_predictions(moments, as_json)
        return
    result = {
        "system_id": run.telemetry.system_id,
        "positions": len(moments),
        "horizons": score(moments),
        "warnings": run.warnings,
    }
    click.echo(json.dumps(result) if as_json else _describe(result))


def _print_predictions(moments: list[Moment], as_json: bool) -> None:
    rows = (
        (moment.time_boot_ms, horizon, *to_geodetic(position))
        for moment in moments
        for horizon, position in zip(HORIZONS_S, moment.predicted, strict=True)
    )
    if as_json:
        click.echo(json.dumps([dict(zip(PREDICTION_COLUMNS, row, strict=True)) for row in rows]))
    else:
        lines = ("{},{:g},{:.7f},{:.7f},{:.2f}".format(*row) for row in rows)
        click.echo("\n".join([",".join(PREDICTION_COLUMNS), *lines]))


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
