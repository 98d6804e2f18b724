from pathlib import Path
from typing import Any

import click
import msgspec

from fanetd.cli.common import json_option
from fanetd.errors import UserError
from fanetd.files import make_folder, write_atomically
from fanetd_models.wavegan.settings import Settings
from fanetd_sitl.cli.common import counting

UNSEEN = 100


@click.command(context_settings={"show_default": True})
@click.option("--drones", type=click.IntRange(5, 100), default=20)
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    help="Gets the labels, checkpoint, curves and model.  [default: wavegan-DRONES]",
)
@click.option("--start", type=Path, metavar="DIR", help="Begin from that run's weights.")
@click.option(
    "--instances", type=click.IntRange(1, 10**6), default=3900, help="Swarms to learn from."
)
@click.option("--steps", type=click.IntRange(1, 10**7), default=3000)
@click.option("--batch", type=click.IntRange(1, 256), default=16)
@click.option("--rate", type=click.FloatRange(1e-6, 1), default=0.004, help="The generator's peak.")
@click.option("--critic-steps", type=click.IntRange(1, 20), default=1)
@click.option(
    "--cross-entropy",
    type=click.FloatRange(0, 100),
    default=4.0,
    help="The weight of a term that the paper's loss lacks.",
)
@click.option("--seed", type=click.IntRange(0, 100), default=1)
@click.option("--jobs", type=click.IntRange(min=1), help="Cores that label.  [default: all]")
@json_option
def wavegan(
    out: Path | None, start: Path | None, jobs: int | None, as_json: bool, **given: Any
) -> None:
    """Train WaveGAN's generator, on rings that the exact solver has proved best.

    Run it again with the same options to resume.
    """
    from fanetd_models.runs import read_checkpoint, train_in
    from fanetd_models.wavegan.export import export
    from fanetd_models.wavegan.labels import Labels
    from fanetd_models.wavegan.training import CURVES, Trainer

    settings = Settings(**given)
    folder = out or Path(f"wavegan-{settings.drones}")
    labels, count = Labels(settings.drones, settings.seed, folder), settings.instances + UNSEEN
    trainer = Trainer(settings, labels)
    if start:
        if (saved := read_checkpoint(start))["kind"] != "wavegan":
            raise UserError(f"{start} holds a {saved['kind']} run, not a wavegan run")
        trainer.start_from(saved)
    make_folder(folder)
    with counting() as show:
        labels.solve(count, jobs, lambda done: show("labels", done, count))
        train_in(
            folder, "wavegan", trainer, lambda: show("steps", trainer.steps, settings.steps), CURVES
        )
    content, card = export(trainer, [labels[each] for each in range(settings.instances, count)])
    write_atomically(path := folder / f"wavegan-{settings.drones}.onnx", content)
    scores = card.evaluation
    click.echo(
        msgspec.json.encode({"model": str(path), **card.training, **scores})
        if as_json
        else f"Mean gap on {UNSEEN} unseen swarms: {scores['beam_gap']:.2%} by beam search, "
        f"{scores['greedy_gap']:.2%} greedily.\nThe generator is in {path}."
    )
