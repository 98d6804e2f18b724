import shlex
from pathlib import Path

import click

from fanetd.errors import UserError
from fanetd_models.next_hop.table import FLIGHTS, is_table, train
from fanetd_sitl.cli import common


@click.command(context_settings={"show_default": True})
@click.option("--out", type=Path, metavar="FILE", default="qtable.json")
@click.option("--flights", type=click.IntRange(1), default=FLIGHTS)
@common.seed_option
def qtable(out: Path, flights: int, seed: int) -> None:
    """Train a table for the `qtable` policy to start from, in random simulated worlds."""
    if not is_table(out):
        raise UserError(f"a table's name must end in .json, which tells it from a model: {out}")
    common.check_writable(out)
    with common.counting() as show:
        train(out, seed, flights, lambda done: show("flights", done, flights))
    click.echo(f"Next: fanetd model check {shlex.quote(str(out))}")
