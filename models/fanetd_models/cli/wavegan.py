from pathlib import Path
from typing import Any

import click
import msgspec

from fanetd.cli.common import json_option
from fanetd_models.cli.options import with_options
from fanetd_models.wavegan.settings import Settings
from fanetd_sitl.cli.common import counting

USUAL = Settings()


@click.command(context_settings={"show_default": True})
@click.option("--drones", default=USUAL.drones, help="5 to 100.")
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    help="Gets the labels, checkpoint, curves and model.  [default: wavegan-DRONES]",
)
@click.option("--start", type=Path, metavar="DIR", help="Begin from that run's weights.")
@click.option("--instances", default=USUAL.instances, help="Swarms to learn from.")
@click.option("--steps", default=USUAL.steps)
@click.option("--batch", default=USUAL.batch)
@click.option("--learning-rate", "rate", default=USUAL.rate, help="The generator's peak.")
@click.option("--critic-steps", default=USUAL.critic_steps)
@click.option(
    "--cross-entropy",
    default=USUAL.cross_entropy,
    help="The weight of a term that the paper's loss lacks.",
)
@click.option("--seed", default=USUAL.seed, help="0 to 100.")
@click.option("--jobs", type=click.IntRange(min=1), help="Cores that label.  [default: all]")
@json_option
def wavegan(
    out: Path | None, start: Path | None, jobs: int | None, as_json: bool, **options: Any
) -> None:
    """Train WaveGAN's generator, on rings that the exact solver has proved best.

    Run it again with the same options to resume.
    """
    settings = with_options(USUAL, options)
    from fanetd_models.wavegan.training import train

    with counting() as show:
        path, card = train(settings, out or Path(f"wavegan-{settings.drones}"), start, jobs, show)
    if as_json:
        click.echo(msgspec.json.encode({"model": str(path), "card": card}))
        return
    scores = card.evaluation
    click.echo(
        f"Mean gap on {scores['swarms']} unseen swarms: {scores['beam_gap']:.2%} by beam search, "
        f"{scores['greedy_gap']:.2%} greedily.\nThe generator is in {path}."
    )
