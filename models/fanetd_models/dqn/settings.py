from typing import Annotated, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1, le=10**9)]
Share = Annotated[float, Meta(ge=0, le=1)]


class DqnSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 1
    steps: Count
    """Decisions in all. The last episode is played to its end."""
    steps_per_round: Count
    """Each round reseeds the environment, and ends with a checkpoint and a point of the curves."""
    memory: Annotated[int, Meta(ge=1, le=10**7)]
    batch: Annotated[int, Meta(ge=1, le=65_536)]
    learn_every: Count = 1
    """Steps between updates."""
    target_every: Count = 100
    """Updates between copies to the target network."""
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.001
    anneal: bool = False
    """Whether the learning rate falls to 0 by the last step."""
    weight_decay: Share = 0.0
    gamma: Share = 0.95
    epsilon: Share = 1.0
    epsilon_decay: Share = 0.995
    """Per episode."""
    epsilon_floor: Share = 0.001
    double: bool = False
    loss: Literal["squared", "cross-entropy"] = "squared"
    """Cross-entropy is for values that are chances: it tells 99.9% from 99%."""

    def epsilon_after(self, episodes: int) -> float:
        return max(self.epsilon_floor, self.epsilon * self.epsilon_decay**episodes)
