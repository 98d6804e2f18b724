"""Q-learning of the weights of merit, on the ground. `qscr` and `icra` each fill in the details.

Each epoch the controller floods one choice of weights, the drones report on the clusters that
came of it, and those reports are the reward and the next state.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable
from math import inf, log
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, Struct

from fanetd.core.controllers.base import Controller, Setup
from fanetd.core.protocols.clusters.measures import Factors
from fanetd.core.protocols.clusters.reports import EPOCHS, Report, pack_weights, unpack_report
from fanetd.core.protocols.common.q_learning import store, updated
from fanetd.core.settings import Routing
from fanetd.core.wire.addresses import MAX_NODES
from fanetd.core.wire.sections import BadFrame

BINS = 11
FIRST_ORDER_S = 3.0  # the tree and the first clusters form meanwhile
MAX_STATES = 4096
REMEMBERED_EPOCHS = 30
FIRST_VALUES = {0: 1.0}  # of the actions in a new state; the others start at 0
VERSION = 1

Reports = dict[int, Report]
Value = Annotated[float, Meta(ge=-1e3, le=1e3)]


class Versioned(Struct):
    version: Annotated[int, Meta(ge=1)]


class Saved(Versioned, forbid_unknown_fields=True):
    controller: str
    updates: Annotated[int, Meta(ge=0)]
    q: Annotated[dict[str, dict[int, Value]], Meta(max_length=MAX_STATES)]


def entropy(values: Iterable[float]) -> float:
    """Of values from 0 to 1, each rounded to a tenth."""
    counts = Counter(round(each * (BINS - 1)) for each in values)
    return -sum(count / counts.total() * log(count / counts.total()) for count in counts.values())


class WeightLearner(Controller):
    actions: ClassVar[tuple[Factors, ...]]
    """The first is the equal weights."""
    exploration: ClassVar[float]

    @classmethod
    def is_wanted(cls, settings: Routing) -> bool:
        return not settings.clusters.fixed_weights

    def __init__(self, setup: Setup, now: float) -> None:
        super().__init__(setup, now)
        self.q: dict[str, dict[int, float]] = {}
        self.action = self.updates = self.epochs = 0
        self.deadline = now + FIRST_ORDER_S
        self._epoch = self.rng.randrange(EPOCHS)  # so that a restart repeats none
        self._state: str | None = None
        self._reports: Reports = {}
        self._heard_in: dict[int, int] = {}
        self._last: dict[str, float] = {}

    @abstractmethod
    def state(self, reports: Reports) -> str: ...

    @abstractmethod
    def reward(self, reports: Reports, now: float) -> float: ...

    @abstractmethod
    def rates(self, reports: Reports) -> tuple[float, float]:
        """The learning rate and the discount."""

    def on_report(self, origin: int, payload: bytes, now: float) -> None:
        report = unpack_report(payload, now)
        if origin not in self._heard_in and len(self._heard_in) >= MAX_NODES:
            raise BadFrame("too_many_nodes")
        self._heard_in[origin] = self.epochs
        if report.epoch == self._epoch:
            self._reports[origin] = report

    def on_timer(self, now: float) -> None:
        oldest = self.epochs - REMEMBERED_EPOCHS
        self._heard_in = {node: epoch for node, epoch in self._heard_in.items() if epoch > oldest}
        reports, self._reports = self._reports, {}
        if reports and 2 * len(reports) >= (self.settings.clusters.fleet or len(self._heard_in)):
            self._learn(reports, now)
        else:
            self._state = None  # the next reports will not show what this state led to
        self.epochs += 1
        self._epoch = (self._epoch + 1) % EPOCHS
        self.order(pack_weights(self._epoch, self.actions[self.action]))
        self.deadline = now + self.settings.clusters.epoch_s

    def save(self) -> bytes:
        return msgspec.json.encode(Saved(VERSION, self.name, self.updates, self.q))

    def restore(self, saved: bytes) -> None:
        try:
            if (version := msgspec.json.decode(saved, type=Versioned).version) > VERSION:
                raise ValueError(f"it has version {version}, and this fanetd reads {VERSION}")
            stored = msgspec.json.decode(saved, type=Saved)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(str(error)) from None
        actions = {action for row in stored.q.values() for action in row}
        if stored.controller != self.name or not actions <= set(range(len(self.actions))):
            raise ValueError(f"it is not a table of {self.name}")
        self.q, self.updates = stored.q, stored.updates

    def describe(self, now: float) -> dict[str, Any]:
        counts = {"epochs": self.epochs, "updates": self.updates, "states": len(self.q)}
        return {"weights": self.actions[self.action]._asdict(), **counts, **self._last}

    def _learn(self, reports: Reports, now: float) -> None:
        state = self.state(reports)
        if self._state is not None:
            reward, (alpha, gamma) = self.reward(reports, now), self.rates(reports)
            future = max(self._values(state))
            row = self.q.get(self._state, FIRST_VALUES)
            value = updated(row.get(self.action, 0.0), reward + gamma * future, alpha)
            store(self.q, self._state, row | {self.action: value}, MAX_STATES)
            self.updates += 1
            self._last = {"reward": reward, "alpha": alpha, "gamma": gamma}
        self._state, self.action = state, self._choose(self._values(state))

    def _values(self, state: str) -> list[float]:
        row = self.q.get(state, FIRST_VALUES)
        return [row.get(action, 0.0) for action in range(len(self.actions))]

    def _choose(self, values: list[float]) -> int:
        best = -inf if self.rng.random() < self.exploration else max(values)
        return self.rng.choice([action for action, value in enumerate(values) if value >= best])
