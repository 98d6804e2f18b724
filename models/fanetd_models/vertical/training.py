"""From settings to a model file, with its scores on snapshots in its card."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import msgspec
import torch

from fanetd.core.protocols.vertical.choosers import CHOOSERS
from fanetd.core.protocols.vertical.features import FEATURES
from fanetd.files import make_folder, write_atomically
from fanetd.inference.admission import admit
from fanetd.inference.card import FORMAT, Card
from fanetd_models.dqn.learner import Learner
from fanetd_models.dqn.settings import DqnSettings
from fanetd_models.packaging import from_torch, package
from fanetd_models.runs import train_in
from fanetd_models.vertical.environment import Trips
from fanetd_models.vertical.table import learn_table
from fanetd_sitl.snapshots.life import Setting, live

HIDDEN = 32
# The paper's, but for the steps, the target's period and the annealing.
PAPER = DqnSettings(steps=40_000, steps_per_round=2000, memory=2000, batch=32, anneal=True)
SHIPPED = {"dqn": PAPER, "qtable": msgspec.structs.replace(PAPER, steps=20_000, learning_rate=1.0)}
TUNING_SEEDS = range(1, 9)

OnProgress = Callable[[str, int, int], None]


def make_network() -> torch.nn.Module:
    return torch.nn.Sequential(
        torch.nn.Linear(len(FEATURES), HIDDEN),
        torch.nn.ReLU(),
        torch.nn.Linear(HIDDEN, HIDDEN),
        torch.nn.ReLU(),
        torch.nn.Linear(HIDDEN, 1),
    )


def export(network: torch.nn.Module, card: Card) -> bytes:
    return package(from_torch(network, torch.zeros(2, len(FEATURES))), card)


def train(policy: str, settings: DqnSettings, out: Path, show: OnProgress) -> tuple[Path, Card]:
    kind = CHOOSERS[policy].model_kind
    assert kind
    make_folder(out)
    if policy == "qtable":
        network: torch.nn.Module = learn_table(Trips(), settings)
    else:
        learner = Learner(Trips(), make_network, settings)
        train_in(out, kind.name, learner, lambda: show("steps", learner.steps, settings.steps))
        network = learner.network
    card = Card(FORMAT, kind.name, kind.features, msgspec.to_builtins(settings))
    model = admit(export(network, card), kind)
    lives = [live(Setting(), policy, seed, model) for seed in TUNING_SEEDS]
    scores = {
        "joules_per_delivery": fmean(life.joules_per_delivery for life in lives),
        "link_breakage": fmean(life.breakage for life in lives),
        "lifetime_s": fmean(life.seconds for life in lives),
        "delivered": fmean(life.tally.delivered for life in lives),
    }
    card = msgspec.structs.replace(card, evaluation={k: round(v, 3) for k, v in scores.items()})
    path = out / f"{kind.name}.onnx"
    write_atomically(path, export(network, card))
    return path, card
