"""The paper's figure of reward against episodes, at two learning rates."""

from pathlib import Path

import numpy as np
from gymnasium.wrappers import RecordEpisodeStatistics
from msgspec import structs

from fanetd.files import make_folder, write_atomically
from fanetd_models.dqn.learner import Learner
from fanetd_models.vertical.environment import Trips
from fanetd_models.vertical.training import PAPER, OnProgress, make_network
from fanetd_sitl.cores import map_on_cores
from fanetd_sitl.reproduce.estimates import estimate
from fanetd_sitl.reproduce.figures import Panel, draw
from fanetd_sitl.reproduce.study import FIRST_SEED

RATES = (0.001, 0.0001)
POINTS = 10


def rewards_of(run: tuple[float, int, int]) -> list[float]:
    """The mean reward of each tenth of the episodes."""
    rate, seed, episodes = run
    env = RecordEpisodeStatistics(Trips(), buffer_length=10**6)
    settings = structs.replace(
        PAPER, seed=seed, learning_rate=rate, anneal=False, steps=10**9, steps_per_round=400
    )
    learner = Learner(env, make_network, settings)
    while len(env.return_queue) < episodes:
        learner.play_round()
    parts = np.array_split(list(env.return_queue)[:episodes], POINTS)
    return [float(part.mean()) for part in parts]


def compare_rates(
    episodes: int, seeds: int, out: Path, at_once: int | None, show: OnProgress
) -> tuple[Path, list[list[str]]]:
    """The figure, and a table of its points."""
    make_folder(out)
    numbers = range(FIRST_SEED, FIRST_SEED + seeds)
    runs, curves = [(rate, seed, episodes) for rate in RATES for seed in numbers], {}
    for place, rewards in map_on_cores(rewards_of, runs, at_once):
        curves[runs[place][:2]] = rewards
        show("training runs", len(curves), len(runs))
    series = {
        f"rate {rate}": [
            estimate(curves[rate, seed][at] for seed in numbers) for at in range(POINTS)
        ]
        for rate in RATES
    }
    ends = [episodes * (at + 1) // POINTS for at in range(POINTS)]
    path = out / "vertical-convergence.png"
    write_atomically(path, draw([Panel("Episodes", "Reward per episode", ends, {**series})]))
    points = zip(ends, *series.values(), strict=True)
    rows = [[str(end), *(f"{each:.2f}" for each in rewards)] for end, *rewards in points]
    return path, [["Episodes", *series], *rows]
