"""From settings to a generator as ONNX, with its scores on swarms that it has not seen."""

from pathlib import Path
from statistics import fmean

import torch

from fanetd.files import write_atomically
from fanetd.inference.card import Card
from fanetd.inference.runtime import OnnxModel
from fanetd.topology.rings import total
from fanetd.topology.solvers.wavegan import KIND, features, greedy, wavegan
from fanetd_models.packaging import from_torch, make_card, package
from fanetd_models.runs import Run, open_checkpoint
from fanetd_models.wavegan.labels import Example, Labels
from fanetd_models.wavegan.settings import Settings
from fanetd_models.wavegan.trainer import CURVES, Trainer
from fanetd_sitl.reproduce.study import OnProgress

UNSEEN = 100


def train(
    settings: Settings, out: Path, start: Path | None, jobs: int | None, on_progress: OnProgress
) -> tuple[Path, Card]:
    labels, count = Labels(settings.drones, settings.seed, out), settings.instances + UNSEEN
    trainer = Trainer(settings, labels)
    if start:
        with open_checkpoint(start, KIND.name) as saved:
            trainer.start_from(saved)
    run = Run(out, KIND.name, trainer)  # before the labels, which can take an hour
    labels.solve(count, jobs, lambda done: on_progress("labels", done, count))
    run.finish(lambda: on_progress("steps", trainer.steps, settings.steps), CURVES)
    content, card = _export(trainer, [labels[each] for each in range(settings.instances, count)])
    write_atomically(path := out / f"{KIND.name}-{settings.drones}.onnx", content)
    return path, card


def _export(trainer: Trainer, unseen: list[Example]) -> tuple[bytes, Card]:
    example = torch.tensor(features(unseen[0][0]))[None]
    graph = from_torch(trainer.generator, example, ("batch", "drones", "drones"))
    card = make_card(KIND, trainer.settings)
    model = OnnxModel(package(graph, card))
    card.evaluation["swarms"] = len(unseen)
    for name, decode in {"beam_gap": wavegan, "greedy_gap": greedy}.items():
        gaps = [total(costs, decode(costs, model)) / total(costs, best) for costs, best in unseen]
        card.evaluation[name] = round(fmean(gaps) - 1, 5)
    return package(graph, card), card
