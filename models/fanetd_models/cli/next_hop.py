import shlex
from pathlib import Path
from typing import Any

import click

from fanetd_models.cli.options import with_options
from fanetd_models.next_hop.settings import SETTINGS
from fanetd_sitl.cli.common import counting


@click.command("next-hop", context_settings={"show_default": True})
@click.option("--out", type=Path, metavar="DIR", default="results/next-hop", help="For the run.")
@click.option("--steps", default=SETTINGS.steps, help="Hops that the agent chooses.")
@click.option("--seed", default=SETTINGS.seed)
@click.option("--double/--no-double", default=SETTINGS.double, help="Double DQN.")
@click.option("--learning-rate", default=SETTINGS.learning_rate, help="At the start.")
@click.option("--memory", default=SETTINGS.memory, help="Steps in the replay memory.")
def next_hop(out: Path, **options: Any) -> None:
    """Train the `dqn` policy in random simulated worlds.

    Stop it at any time: the same command goes on from the last checkpoint.
    """
    settings = with_options(SETTINGS, options)
    from fanetd_models.next_hop.training import train
    from fanetd_models.runs import CURVES

    with counting() as show:
        train(out, settings, lambda steps: show("steps", steps, settings.steps))
    click.echo(f"Learning curves: {out / CURVES}.png")
    click.echo(f"Next: fanetd model export {shlex.quote(str(out))} --out next-hop.onnx")
