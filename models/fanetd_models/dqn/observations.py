"""What an environment shows its agent. It needs no PyTorch, so other libraries can train on it."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Observation = dict[str, NDArray[Any]]


def candidate_space(most: int, features: int) -> gymnasium.Space[Any]:
    """A row of `candidates` for each action, which is allowed where `mask` is 1."""
    return gymnasium.spaces.Dict(
        candidates=gymnasium.spaces.Box(-2, 2, (most, features), np.float32),
        mask=gymnasium.spaces.MultiBinary(most),
    )
