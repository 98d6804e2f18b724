"""The interface of a controller: reports and time go in, and orders come out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import inf
from random import Random
from typing import Any, ClassVar

from msgspec import Struct

from fanetd.core.model import Model, ModelKind
from fanetd.core.policies.base import Policy
from fanetd.core.settings import Routing
from fanetd.core.wire.pieces import check_size


class Order(Struct, frozen=True, gc=False):
    topic: int
    to: int | None
    payload: bytes


@dataclass(frozen=True, slots=True)
class Setup:
    settings: Routing
    policy: type[Policy]
    """The one that the user chose for the protocol."""
    rng: Random
    model: Model | None = None


class Controller(ABC):
    """It has no I/O and no clock, and knows only what nodes report. It may be lost at any time."""

    name: ClassVar[str]
    topic: ClassVar[int]
    """0 to 255, and its own. Nodes give it to `node.tree`. docs/controllers.md lists ours."""
    model_kind: ClassVar[ModelKind | None] = None
    """If set, `self.model` is of this kind."""

    @classmethod
    def is_wanted(cls, settings: Routing) -> bool:
        """False if these settings leave it nothing to do."""
        return True

    def __init__(self, setup: Setup, now: float) -> None:
        self.settings, self.policy = setup.settings, setup.policy
        self.rng, self.model = setup.rng, setup.model
        self.deadline = inf
        """When `on_timer` should next be called."""
        self.outbox: list[Order] = []

    @abstractmethod
    def on_report(self, origin: int, payload: bytes, now: float) -> None:
        """A node has called `tree.report`. Raise `BadFrame` if the payload cannot be read."""

    def on_timer(self, now: float) -> None:
        """`deadline` has come, and has been reset to infinity."""
        return

    def order(self, payload: bytes, to: int | None = None) -> None:
        """Send to one node, or to all. It may be lost, so repeat what matters."""
        check_size(payload)
        self.outbox.append(Order(self.topic, to, payload))

    def save(self) -> bytes | None:
        """What it has learned, as JSON with a version, if that should outlive a restart."""
        return None

    def restore(self, saved: bytes) -> None:
        """Take up what `save` gave. Raise ValueError, and change nothing, if it cannot be read."""
        return

    def describe(self, now: float) -> dict[str, Any]:
        """Plain data for the ground station's picture of the swarm."""
        return {}
