"""The replay memory: first in, first out."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fanetd_models.dqn.observations import Observation


class ReplayMemory:
    def __init__(self, size: int, most: int, features: int) -> None:
        self.added = 0
        self._size = size
        self._columns: dict[str, NDArray[Any]] = {
            "chosen": np.zeros((size, features), np.float16),
            "reward": np.zeros(size, np.float32),
            "next": np.zeros((size, most, features), np.float16),
            "mask": np.zeros((size, most), np.bool_),
        }

    def add(self, chosen: NDArray[Any], reward: float, after: Observation | None) -> None:
        """`after` is None at a terminal state."""
        at, columns = self.added % self._size, self._columns
        columns["chosen"][at], columns["reward"][at] = chosen, reward
        columns["mask"][at] = after["mask"] if after else False
        if after:
            columns["next"][at] = after["candidates"]
        self.added += 1

    def sample(self, count: int, rng: np.random.Generator) -> dict[str, torch.Tensor]:
        places = rng.integers(min(self.added, self._size), size=count)
        return {name: torch.from_numpy(each[places]) for name, each in self._columns.items()}

    def state_dict(self) -> dict[str, Any]:
        used = {name: torch.from_numpy(each[: self.added]) for name, each in self._columns.items()}
        return used | {"added": self.added}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.added = state["added"]
        for name, column in self._columns.items():
            column[: self.added] = state[name].numpy()
