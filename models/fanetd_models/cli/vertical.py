from pathlib import Path
from typing import Any

import click
import msgspec

from fanetd.cli.common import format_table, json_option
from fanetd_models.cli.options import with_options
from fanetd_models.vertical.settings import SHIPPED
from fanetd_sitl.cli import common

SCORES = {
    "joules_per_delivery": ("Energy per delivery", "{:.1f} J"),
    "link_breakage": ("Hops broken", "{:.1%}"),
    "lifetime_s": ("Lifetime", "{:.1f} s"),
    "delivered": ("Packets delivered", "{:,.0f}"),
}


@click.command()
@click.option(
    "--policy",
    type=click.Choice(list(SHIPPED)),
    default="dqn",
    show_default=True,
    help="The policy whose model to train.",
)
@click.option("--seed", default=1, show_default=True)
@click.option("--steps", type=int, help="Hops to learn from.  [default: the shipped model's]")
@click.option("--learning-rate", type=float, help="[default: the shipped model's]")
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    default="results/vertical",
    show_default=True,
    help="Gets the model, and a network's checkpoint and curves.",
)
@json_option
def vertical(policy: str, out: Path, as_json: bool, **options: Any) -> None:
    """Train the next-hop model of `vertical` on graph snapshots.

    Without options it remakes the shipped one. A network's run resumes if it is interrupted.
    """
    settings = with_options(SHIPPED[policy], options)
    from fanetd_models.vertical import training

    with common.counting() as show:
        path, card = training.train(policy, settings, out, show)
    if as_json:
        click.echo(msgspec.json.encode({"model": str(path), "card": card}))
    else:
        rows = [[label, form.format(card.evaluation[key])] for key, (label, form) in SCORES.items()]
        click.echo(f"{format_table([['On 100 nodes', 'Mean'], *rows])}\n\nModel: {path}")
