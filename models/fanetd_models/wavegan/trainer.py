"""The paper's loss: Wasserstein with a gradient penalty, plus L1 from the best ring.

Through a sigmoid, L1 hardly pulls on a link that is confidently wrong, and one such link can cost
a ring a thousand times the others. So cross-entropy, which pulls hardest there, is added.
"""

from functools import lru_cache, partial
from math import cos, pi
from typing import Any

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from fanetd.topology.solvers.wavegan import features
from fanetd_models.runs import Trainee
from fanetd_models.wavegan.labels import Labels
from fanetd_models.wavegan.networks import Critic, Generator
from fanetd_models.wavegan.settings import Settings

BETAS = (0.5, 0.999)
CRITIC_RATE = 0.0002
PENALTY = 10.0
WARM_UP_STEPS = 50
MOST_CACHED_LINKS = 5_000_000
LONGEST_GRADIENT = 1.0
STEPS_PER_ROUND = 50
ONE_ANSWER_IN = 20  # the term G(C*) is easy, so it gets a sample of the batch
CURVES = {"error": "Mean squared error of the map", "distance": "The critic's Wasserstein distance"}


class Round(Struct, frozen=True):
    steps: int
    error: float
    distance: float


class Trainer(Trainee):
    round_type = Round
    settings: Settings

    def __init__(self, settings: Settings, labels: Labels) -> None:
        super().__init__(settings)
        cache = lru_cache(MOST_CACHED_LINKS // settings.drones**2)
        self._example = cache(partial(_tensors, labels))
        self.generator = Generator(settings.channels, settings.layers)
        self.critic = Critic()
        self._generator_adam = torch.optim.Adam(
            self.generator.parameters(), betas=BETAS, fused=True
        )
        self._critic_adam = torch.optim.Adam(
            self.critic.parameters(), CRITIC_RATE, BETAS, fused=True
        )

    def play_round(self) -> None:
        rng, figures = np.random.default_rng([self.settings.seed, self.steps]), []
        for _ in range(min(STEPS_PER_ROUND, self.settings.steps - self.steps)):
            numbers = rng.integers(self.settings.instances, size=self.settings.batch)
            figures.append(self._step(numbers.tolist(), rng))
        self.rounds.append(Round(self.steps, *np.mean(figures, 0).tolist()))

    def start_from(self, state: dict[str, Any]) -> None:
        """Takes the weights of another run, which may have had another number of drones."""
        self.generator.load_state_dict(state["generator"])
        self.critic.load_state_dict(state["critic"])

    def parts(self) -> dict[str, Any]:
        return {
            "generator": self.generator,
            "critic": self.critic,
            "generator_adam": self._generator_adam,
            "critic_adam": self._critic_adam,
        }

    def _step(self, numbers: list[int], rng: np.random.Generator) -> tuple[float, float]:
        costs, answers, best = map(torch.stack, zip(*map(self._example, numbers), strict=True))
        count = len(numbers)
        odds = self.generator(torch.cat([costs, answers[: 1 + count // ONE_ANSWER_IN]]))
        made, answered = odds[:count].sigmoid(), odds[count:].sigmoid()
        for _ in range(self.settings.critic_steps):
            mix = torch.tensor(rng.random((count, 1, 1), np.float32))
            distance = self._train_critic(made.detach(), best, mix)
        loss = _l1(made, best) + _l1(answered, best[: len(answered)]) - self.critic(made).mean()
        surprise = binary_cross_entropy_with_logits(odds[:count], best, reduction="sum") / count
        loss += self.settings.cross_entropy * surprise
        self._generator_adam.zero_grad()
        loss.backward(inputs=list(self.generator.parameters()))
        torch.nn.utils.clip_grad_norm_(self.generator.parameters(), LONGEST_GRADIENT)
        self.steps += 1
        self._generator_adam.param_groups[0]["lr"] = self._rate()
        self._generator_adam.step()
        return float((made.detach() - best).square().mean()), distance

    def _train_critic(self, made: Tensor, best: Tensor, mix: Tensor) -> float:
        between = torch.lerp(made, best, mix).requires_grad_()
        [slope] = torch.autograd.grad(self.critic(between).sum(), between, create_graph=True)
        penalty = (slope.flatten(1).norm(dim=1) - 1).square().mean()
        fake, real = self.critic(torch.cat([made, best])).chunk(2)
        distance = real.mean() - fake.mean()
        self._critic_adam.zero_grad()
        (PENALTY * penalty - distance).backward()
        self._critic_adam.step()
        return float(distance.detach())

    def _rate(self) -> float:
        fading = (1 + cos(pi * self.steps / self.settings.steps)) / 2
        return self.settings.rate * min(self.steps / WARM_UP_STEPS, fading)


def _l1(maps: Tensor, best: Tensor) -> Tensor:
    return (maps - best).abs().sum((1, 2)).mean()


def _tensors(labels: Labels, number: int) -> tuple[Tensor, ...]:
    """The features of C and of C*, and the best ring as an adjacency matrix."""
    costs, ring = labels[number]
    best = np.zeros(costs.shape, np.float32)
    best[ring, np.roll(ring, 1)] = best[np.roll(ring, 1), ring] = 1
    arrays = features(costs), features(np.where(best, costs, np.inf)), best
    return tuple(map(torch.from_numpy, arrays))
