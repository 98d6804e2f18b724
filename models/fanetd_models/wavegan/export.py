"""Writes a generator as ONNX, and scores that file on swarms that it has not seen."""

from statistics import fmean

import msgspec
import torch

from fanetd.inference.card import FORMAT, Card
from fanetd.inference.runtime import OnnxModel
from fanetd.topology.rings import total
from fanetd.topology.solvers.wavegan import KIND, features, greedy, wavegan
from fanetd_models.packaging import from_torch, package
from fanetd_models.wavegan.labels import Example
from fanetd_models.wavegan.training import Trainer


def export(trainer: Trainer, unseen: list[Example]) -> tuple[bytes, Card]:
    example = torch.tensor(features(unseen[0][0]))[None]
    graph = from_torch(trainer.generator, example, ("batch", "drones", "drones"))
    card = Card(FORMAT, KIND.name, KIND.features, msgspec.to_builtins(trainer.settings))
    model = OnnxModel(package(graph, card))
    card.evaluation["swarms"] = len(unseen)
    for name, decode in {"beam_gap": wavegan, "greedy_gap": greedy}.items():
        gaps = [total(costs, decode(costs, model)) / total(costs, best) for costs, best in unseen]
        card.evaluation[name] = round(fmean(gaps) - 1, 5)
    return package(graph, card), card
