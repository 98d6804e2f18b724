from pathlib import Path

import click
import msgspec

from fanetd.cli.common import format_table, json_option
from fanetd.files import validate
from fanetd_sitl.cli import common


@click.command()
@click.option(
    "--policy",
    type=click.Choice(["dqn", "qtable"]),
    default="dqn",
    show_default=True,
    help="The policy whose model to train.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=1, show_default=True)
@click.option("--steps", type=click.IntRange(1, 10**9), help="Hops to learn from.")
@click.option("--learning-rate", type=float, help="By default, that of the shipped model.")
@click.option(
    "--out", type=Path, default="results/vertical", show_default=True, help="The folder to fill."
)
@json_option
def vertical(
    policy: str, seed: int, steps: int | None, learning_rate: float | None, out: Path, as_json: bool
) -> None:
    """Train the next-hop model of `vertical` on graph snapshots.

    Without options it remakes the shipped one. A network's run resumes if it is interrupted.
    """
    from fanetd_models.dqn.settings import DqnSettings
    from fanetd_models.vertical import training

    given = {"seed": seed, "steps": steps, "learning_rate": learning_rate}
    wanted = msgspec.to_builtins(training.SHIPPED[policy])
    wanted |= {key: value for key, value in given.items() if value is not None}
    settings = validate(wanted, DqnSettings, "the options")
    with common.counting() as show:
        path, card = training.train(policy, settings, out, show)
    if as_json:
        click.echo(msgspec.json.encode({"model": str(path), "card": card}))
    else:
        rows = [[key, str(value)] for key, value in card.evaluation.items()]
        click.echo(f"{format_table([['On 100 nodes', 'Mean'], *rows])}\n\nModel: {path}")
