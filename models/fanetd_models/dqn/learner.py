"""Plays rounds of an environment, and learns from them."""

from collections.abc import Callable
from copy import deepcopy
from math import nan
from statistics import fmean
from typing import Any

import gymnasium
import numpy as np
import torch
from msgspec import Struct

from fanetd_models.dqn.memory import ReplayMemory
from fanetd_models.dqn.observations import Observation
from fanetd_models.dqn.settings import DqnSettings
from fanetd_models.runs import Trainee

Env = gymnasium.Env[Observation, np.int64]

LARGEST_GRADIENT = 1.0
CURVES = {"reward": "Reward per episode", "loss": "Loss", "epsilon": "ε"}


class Round(Struct, frozen=True):
    """A point of the learning curves: totals so far, and means over the round."""

    steps: int
    episodes: int
    epsilon: float
    reward: float
    loss: float
    trial: float
    """What `Learner.trial` gave at the end of the round."""


class Learner(Trainee):
    round_type = Round
    settings: DqnSettings

    def __init__(
        self, env: Env, make_network: Callable[[], torch.nn.Module], settings: DqnSettings
    ) -> None:
        """The environment observes a `candidate_space`, with at least one action allowed.

        The network maps [rows, features] to [rows, 1], where a higher value is better.
        """
        super().__init__(settings)
        self.env = env
        self.network = make_network()
        self.trial: Callable[[], float] = lambda: nan
        """Scores the network on a fixed task, for when rewards vary more by luck than by skill."""
        self._target = deepcopy(self.network)
        self._optimiser = torch.optim.AdamW(
            self.network.parameters(),
            settings.learning_rate,
            weight_decay=settings.weight_decay,
            fused=True,
        )
        shape = env.observation_space["candidates"].shape  # type: ignore[index]
        self.memory = ReplayMemory(min(settings.memory, settings.steps), *shape)
        self._episodes = 0

    @property
    def epsilon(self) -> float:
        return self.settings.epsilon_after(self._episodes)

    def play_round(self) -> None:
        settings = self.settings
        self._rng = np.random.default_rng([settings.seed, len(self.rounds)])
        self._losses: list[float] = []
        end = min(settings.steps, self.steps + settings.steps_per_round)
        rewards = [self._play_episode(seed=int(self._rng.integers(2**32)))]
        while self.steps < end:
            rewards.append(self._play_episode(seed=None))
        loss = fmean(self._losses or [0.0])
        totals = self.steps, self._episodes, self.epsilon
        self.rounds.append(Round(*totals, fmean(rewards), loss, self.trial()))

    def _play_episode(self, seed: int | None) -> float:
        seen, _ = self.env.reset(seed=seed)
        total, is_over = 0.0, False
        while not is_over:
            action = self._choose(seen)
            after, reward, is_terminal, is_cut_short, _ = self.env.step(action)
            chosen = seen["candidates"][action]
            self.memory.add(chosen, float(reward), None if is_terminal else after)
            self.steps += 1
            if self.steps % self.settings.learn_every == 0 and self.steps >= self.settings.batch:
                self._learn()
            seen, total, is_over = after, total + float(reward), is_terminal or is_cut_short
        self._episodes += 1
        return total

    def _choose(self, seen: Observation) -> np.int64:
        allowed: list[np.int64] = list(seen["mask"].nonzero()[0])
        if len(allowed) == 1 or self._rng.random() < self.epsilon:
            return allowed[int(self._rng.random() * len(allowed))]
        with torch.inference_mode():
            values = self.network(torch.from_numpy(seen["candidates"][allowed]))
        return allowed[int(values.argmax())]

    def _learn(self) -> None:
        settings = self.settings
        batch = self.memory.sample(settings.batch, self._rng)
        with torch.no_grad():
            wanted = batch["reward"] + settings.gamma * self._value(batch["next"], batch["mask"])
        valued = self.network(batch["chosen"].float()).squeeze(1)
        if settings.loss == "squared":
            loss = torch.nn.functional.mse_loss(valued, wanted)
        else:
            loss = torch.nn.functional.binary_cross_entropy(valued, wanted.clamp(0, 1))
        if settings.anneal:
            left = max(0.0, 1 - self.steps / settings.steps)
            self._optimiser.param_groups[0]["lr"] = settings.learning_rate * left
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), LARGEST_GRADIENT, foreach=True)
        self._optimiser.step()
        self._losses.append(loss.item())
        if self.steps % (settings.learn_every * settings.target_every) == 0:
            self._target.load_state_dict(self.network.state_dict())

    def _value(self, candidates: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Of each state's best action; 0 where there is none."""
        rows = candidates[mask].float()

        def values_by(network: torch.nn.Module) -> torch.Tensor:
            return torch.full(mask.shape, -torch.inf).masked_scatter(mask, network(rows))

        values = values_by(self._target)
        best = (values_by(self.network) if self.settings.double else values).argmax(1, True)
        return torch.where(mask.any(1), values.gather(1, best).squeeze(1), 0)

    def parts(self) -> dict[str, Any]:
        return {
            "network": self.network,
            "target": self._target,
            "optimiser": self._optimiser,
            "memory": self.memory,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._episodes = self.rounds[-1].episodes
