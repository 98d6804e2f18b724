"""The paper's experiment with two learning rates: how fast each learns, and how well it routes."""

from statistics import fmean

import numpy as np
from gymnasium.wrappers import RecordEpisodeStatistics
from msgspec import Struct, structs

from fanetd.core.protocols.vertical.features import NETWORK
from fanetd.inference.admission import admit
from fanetd_models.dqn.learner import Learner
from fanetd_models.packaging import make_card
from fanetd_models.vertical.environment import Trips
from fanetd_models.vertical.settings import PAPER
from fanetd_models.vertical.training import export, make_network
from fanetd_sitl.reproduce.estimates import estimate, lead
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.reproduce.seeds import fresh_seeds
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.reproduce.vertical.claims import NAMES, claim_change
from fanetd_sitl.reproduce.vertical.lives import panels
from fanetd_sitl.snapshots.life import Life, Setting, live

FAST, SLOW = RATES = 0.001, 0.0001
POINTS = 10


class Size(Struct, frozen=True):
    seeds: int
    drones: tuple[int, ...]
    episodes: int = 1001


REDUCED = Size(4, (100, 250))
FULL = Size(30, tuple(range(100, 1001, 100)))


class Run(Struct, frozen=True):
    rewards: list[float]
    """The mean of each tenth of the episodes."""
    lives: list[Life]
    """Under the trained network, for each number of drones."""


def _train(job: tuple[Size, float, int]) -> Run:
    size, rate, seed = job
    env = RecordEpisodeStatistics(Trips(), buffer_length=10**6)
    settings = structs.replace(
        PAPER, seed=seed, learning_rate=rate, anneal=False, steps=10**9, steps_per_round=400
    )
    learner = Learner(env, make_network, settings)
    while len(env.return_queue) < size.episodes:
        learner.play_round()
    parts = np.array_split(list(env.return_queue)[: size.episodes], POINTS)
    model = admit(export(learner.network, make_card(NETWORK, settings)), NETWORK)
    lives = [live(Setting(drones), "dqn", seed, model) for drones in size.drones]
    return Run([float(part.mean()) for part in parts], lives)


def compare_rates(study: Study, size: Size) -> None:
    jobs = [(size, rate, seed) for rate in RATES for seed in fresh_seeds(size.seeds)]
    done = study.map("training runs", _train, jobs)
    runs = {FAST: done[: size.seeds], SLOW: done[size.seeds :]}
    ends = [size.episodes * (at + 1) // POINTS for at in range(POINTS)]
    curves = Panel("Episodes", "Reward per episode", ends, {})
    lives = {}
    for rate, each in runs.items():
        name = f"rate {rate}"
        curves.series[name] = [estimate(run.rewards[at] for run in each) for at in range(POINTS)]
        lives[name] = [[run.lives[at] for run in each] for at in range(len(size.drones))]
    study.figure("convergence", [curves, *panels("Drones", size.drones, lives)[:3]])

    ahead = lead(*([fmean(run.rewards) for run in runs[rate]] for rate in RATES))
    claim = f"A learning rate of {FAST} earns more than {SLOW}"
    study.claim(claim, f"{ahead:+.2f} an episode", ahead.is_above(0))
    gain = estimate(fmean(run.rewards[POINTS // 2 :]) - run.rewards[1] for run in runs[FAST])
    measured = f"{gain:+.2f} from episodes {ends[0]}-{ends[1]} to the second half"
    study.claim(f"At {FAST}, the reward stops rising by episode 60", measured, gain.is_below(0))
    fast, slow = (sets[-1] for sets in lives.values())
    for measure, name in NAMES.items():
        claim = f"A rate of {FAST} beats {SLOW} in {name}, {size.drones[-1]} drones"
        claim_change(study, claim, measure, measure.change(fast, slow))
