"""The paper's tabular baseline: a value for each bin of a candidate's speed and energy."""

from collections.abc import Callable

import numpy as np
import torch

from fanetd.core.protocols.vertical.features import FEATURES
from fanetd_models.dqn.learner import Env
from fanetd_models.dqn.observations import Observation
from fanetd_models.dqn.settings import DqnSettings

BINS = 5
SPEED, ENERGY, HOPS = map(FEATURES.index, ("speed", "energy", "hops"))


class QTable(torch.nn.Module):
    """A module, so that it is exported and flown as the network is."""

    def __init__(self) -> None:
        super().__init__()
        self.q = torch.zeros(BINS * BINS)

    def cells(self, rows: torch.Tensor) -> torch.Tensor:
        bins = (rows * BINS).clamp(0, BINS - 1).long()
        return bins[:, SPEED] * BINS + bins[:, ENERGY]

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.q[self.cells(rows)].unsqueeze(1)

    def update(self, cell: int, reward: float, ahead: float, settings: DqnSettings) -> None:
        """`ahead` is the best value in the next state."""
        rate = settings.learning_rate
        self.q[cell] = (1 - rate) * self.q[cell] + rate * (reward + settings.gamma * ahead)


def learn_table(env: Env, settings: DqnSettings, on_progress: Callable[[int], None]) -> QTable:
    """It explores as the network does."""
    table, rng = QTable(), np.random.default_rng(settings.seed)
    episodes = 0
    seen, _ = env.reset(seed=settings.seed)
    for step in range(settings.steps):
        if step % settings.steps_per_round == 0:
            on_progress(step)
        rows = _allowed(seen)
        action = int(table(rows).argmax())
        if rows[:, HOPS].min() == 0:  # as in flight, it delivers when it can
            action = int(rows[:, HOPS].argmin())
        elif rng.random() < settings.epsilon_after(episodes):
            action = int(rng.integers(len(rows)))
        seen, reward, is_over, _, _ = env.step(np.int64(action))
        ahead = 0.0 if is_over else float(table(_allowed(seen)).max())
        table.update(int(table.cells(rows)[action]), float(reward), ahead, settings)
        if is_over:
            episodes += 1
            seen, _ = env.reset()
    return table


def _allowed(seen: Observation) -> torch.Tensor:
    return torch.from_numpy(seen["candidates"][: seen["mask"].sum()])
