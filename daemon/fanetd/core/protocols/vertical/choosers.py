"""The ways to choose among candidates. Each gives a value per candidate, and the highest wins."""

from abc import ABC, abstractmethod
from random import Random
from typing import ClassVar

import numpy as np

from fanetd.core.model import Model, ModelKind
from fanetd.core.protocols.vertical.features import NETWORK, TABLE, TOP_SPEED, features
from fanetd.core.protocols.vertical.graph import Choices, Graph
from fanetd.core.protocols.vertical.survey import Values


class Chooser(ABC):
    """One serves one plan."""

    model_kind: ClassVar[ModelKind | None] = None

    def __init__(self, graph: Graph, model: Model | None, rng: Random) -> None:
        self.graph, self.model, self.rng = graph, model, rng

    @abstractmethod
    def values(self, choices: Choices) -> Values: ...


class Dqn(Chooser):
    model_kind = NETWORK

    def values(self, choices: Choices) -> Values:
        assert self.model
        return self.model.run(features(choices)).reshape(len(choices.node))


class Table(Dqn):
    """The table knows only speed and energy, so it is told to deliver when it can."""

    model_kind = TABLE

    def values(self, choices: Choices) -> Values:
        return _deliver_directly(choices, super().values(choices))


class AtRandom(Chooser):
    def values(self, choices: Choices) -> Values:
        draws = np.random.default_rng(self.rng.getrandbits(64))
        return _deliver_directly(choices, draws.random(len(choices.node), np.float32))


class Optimal(Chooser):
    """The paper's name for it: the cheapest path, where fast and drained nodes cost more."""

    def __init__(self, graph: Graph, model: Model | None, rng: Random) -> None:
        super().__init__(graph, model, rng)
        self._cost = graph.cheapest(1 + graph.survey.speed / TOP_SPEED + (1 - graph.survey.energy))

    def values(self, choices: Choices) -> Values:
        return -self._cost[choices.node, choices.destination]


class Shortest(Chooser):
    def values(self, choices: Choices) -> Values:
        return -choices.hops.astype(np.float32)


def _deliver_directly(choices: Choices, values: Values) -> Values:
    return np.where(choices.node == choices.destination, np.float32(np.inf), values)


CHOOSERS: dict[str, type[Chooser]] = {
    "dqn": Dqn,
    "qtable": Table,
    "random": AtRandom,
    "optimal": Optimal,
    "shortest": Shortest,
}
