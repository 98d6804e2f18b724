import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fanetd.cli.common import format_table, json_option
from fanetd.config_file import read_config_file
from fanetd.errors import UserError
from fanetd.files import validate, write_atomically
from fanetd.topology.solvers.choice import EXACT_UP_TO, MOST_DRONES, choose_solver, default_solver

if TYPE_CHECKING:
    from fanetd.core.ring.settings import Objective

PICTURE_KINDS = ("png", "svg", "pdf")
_HEADINGS = ["From", "To", "Metres", "SINR (dB)", "Gbit/s", "Tx az", "Tx el", "Rx az", "Rx el"]


@click.command()
@click.argument("positions", type=Path, metavar="POSITIONS.csv")
@click.option(
    "--objective",
    type=click.Choice(["sum", "bottleneck"]),
    default="sum",
    show_default=True,
    help="The least sum of 1/SINR, or the strongest weakest link.",
)
@click.option(
    "--solver",
    type=click.Choice([*MOST_DRONES]),
    help=f"[default: exact for up to {EXACT_UP_TO} drones, then local]",
)
@click.option("--channel", "channel_file", type=Path, metavar="FILE", help="The radio, as TOML.")
@click.option("--power", "power_dbm", type=float, metavar="DBM", help="[default: 20]")
@click.option("--rain", "rain_db_per_km", type=float, metavar="DB_PER_KM", help="[default: 16.27]")
@click.option("--model", type=Path, metavar="FILE", help="Your own WaveGAN generator.")
@click.option(
    "--seconds", type=click.FloatRange(0), default=60, help="The limit for `exact`.  [default: 60]"
)
@click.option("--picture", type=Path, metavar="FILE", help="Draw it, as .png, .svg or .pdf.")
@json_option
def topology(
    positions: Path,
    objective: "Objective",
    solver: str | None,
    channel_file: Path | None,
    model: Path | None,
    seconds: float,
    picture: Path | None,
    as_json: bool,
    **channel_flags: float | None,
) -> None:
    """Plan a ring of millimetre-wave links, and aim its antennas.

    The columns are id, x_m, y_m, z_m (east, north, up), or id, lat, lon, alt_m.
    """
    from fanetd.topology.channel import Channel
    from fanetd.topology.obstacles import Obstacle
    from fanetd.topology.planner import plan_ring
    from fanetd.topology.positions import read_swarm
    from fanetd.topology.report import describe_plan
    from fanetd.topology.rings import distances

    if picture and picture.suffix[1:].lower() not in PICTURE_KINDS:
        raise UserError(f"cannot draw {picture}: its name must end in .png, .svg or .pdf")
    settings = read_config_file(channel_file, ()) if channel_file else {}
    settings.pop("version", None)
    validate(settings, Channel, channel_file)
    settings |= {key: value for key, value in channel_flags.items() if value is not None}
    channel, swarm = validate(settings, Channel, "the command line"), read_swarm(positions)
    for warning in swarm.warnings:
        click.echo(f"Warning: {positions}: {warning}", err=True)
    solver = solver or ("wavegan" if model else default_solver(len(swarm.ids)))
    solve = choose_solver(solver, len(swarm.ids), model, seconds)
    costs = channel.costs(metres := distances(swarm.positions))
    found = plan_ring(costs, objective, solve)

    plan: dict[str, Any] = {"version": 1, "objective": objective, "solver": solver}
    plan |= describe_plan(swarm, found, metres, channel)
    if isinstance(found, Obstacle) and not found.is_proof and solver != "exact":
        plan["reason"] += ". `--solver exact` settles whether there is a ring"
    if as_json or plan["ring"]:
        click.echo(json.dumps(plan) if as_json else _format(plan))
    if picture:
        from fanetd.topology.picture import draw

        write_atomically(
            picture, draw(swarm, plan, costs < float("inf"), picture.suffix[1:].lower())
        )
    if not plan["ring"]:
        raise UserError(f"no ring: {plan['reason']}")


def _format(plan: dict[str, Any]) -> str:
    if not plan["links"]:
        return f"Ring: {plan['ring'][0]}, which has no other drone to link to"
    rows = [
        [link["from"], link["to"], f"{link['distance_m']:.0f}", f"{link['sinr_db']:.1f}"]
        + [f"{link['rate_gbps']:.2f}"]
        + [f"{angle:.1f}" for end in ("transmit", "receive") for angle in link[end].values()]
        for link in plan["links"]
    ]
    return (
        f"Ring: {' > '.join(plan['ring'])} > {plan['ring'][0]}\n"
        f"Weakest link: {plan['weakest_sinr_db']:.1f} dB, {plan['weakest_rate_gbps']:.2f} Gbit/s\n"
        f"Sum of 1/SINR: {plan['cost']:.6g}\n\n{format_table([_HEADINGS, *rows])}"
    )
