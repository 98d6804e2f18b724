"""From settings to a model file, with its scores on snapshots in its card."""

from pathlib import Path
from statistics import fmean

import torch

from fanetd.core.protocols.vertical.choosers import CHOOSERS
from fanetd.core.protocols.vertical.features import FEATURES
from fanetd.files import make_folder, write_atomically
from fanetd.inference.admission import admit
from fanetd.inference.card import Card
from fanetd_models.dqn.learner import CURVES, Learner
from fanetd_models.dqn.settings import DqnSettings
from fanetd_models.packaging import from_torch, make_card, package
from fanetd_models.runs import Run
from fanetd_models.vertical.environment import Trips
from fanetd_models.vertical.table import learn_table
from fanetd_sitl.reproduce.study import OnProgress
from fanetd_sitl.snapshots.life import Setting, live

HIDDEN = 32
TUNING_SEEDS = range(1, 9)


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


def train(
    policy: str, settings: DqnSettings, out: Path, on_progress: OnProgress
) -> tuple[Path, Card]:
    kind = CHOOSERS[policy].model_kind
    assert kind
    make_folder(out)

    def show(steps: int) -> None:
        on_progress("steps", steps, settings.steps)

    if policy == "qtable":
        network: torch.nn.Module = learn_table(Trips(), settings, show)
    else:
        learner = Learner(Trips(), make_network, settings)
        Run(out, kind.name, learner).finish(lambda: show(learner.steps), CURVES)
        network = learner.network
    model = admit(export(network, make_card(kind, settings)), kind)
    lives = [live(Setting(), policy, seed, model) for seed in TUNING_SEEDS]
    scores = {
        "joules_per_delivery": fmean(life.joules_per_delivery for life in lives),
        "link_breakage": fmean(life.breakage for life in lives),
        "lifetime_s": fmean(life.seconds for life in lives),
        "delivered": fmean(life.tally.delivered for life in lives),
    }
    card = make_card(kind, settings, {name: round(mean, 3) for name, mean in scores.items()})
    path = out / f"{kind.name}.onnx"
    write_atomically(path, export(network, card))
    return path, card
