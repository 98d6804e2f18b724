"""The interface between a node and its routing protocol."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from math import inf
from typing import TYPE_CHECKING, ClassVar, Literal

from fanetd.core.links.link import Link
from fanetd.core.model import ModelKind
from fanetd.core.policies.base import Candidates, Policy

if TYPE_CHECKING:
    from fanetd.core.controllers.base import Controller
    from fanetd.core.node import Node

Role = Literal["leader", "gateway", "member"]


class Protocol(ABC):
    """The node seals frames, measures links and paces hellos; the protocol does the rest.

    It acts through `self.node`. A payload that it cannot read should raise `BadFrame`.
    """

    name: ClassVar[str]
    """Nodes ignore hellos of a protocol with another name."""
    policies: ClassVar[dict[str, str]] = {
        "formula": "fanetd.core.policies.formula:Formula",
        "qtable": "fanetd.core.policies.qtable:QTable",
        "dqn": "fanetd.core.policies.dqn:Dqn",
    }
    """Its policies by name, the default first. None at all, if it chooses for itself."""
    policy_base: ClassVar[type] = Policy
    """What a user's own policy must derive from."""
    model_kind: ClassVar[ModelKind | None] = None
    """If set, `node.model` is of this kind, or None when no model can be run."""
    controller: ClassVar[type[Controller] | None] = None
    """What runs for it on the ground, and is reached through `node.tree`."""
    reads_vitals: ClassVar[bool] = False
    """Whether nodes tell each other their battery and queue."""
    airtime_ms_per_s: ClassVar[float | None] = None
    """The airtime budget, if the usual one is too small to keep the protocol's own timers."""
    probes_links: ClassVar[bool] = True
    """Whether the node spends airtime on unicast probes, to price links better."""
    carries_by_mission: ClassVar[bool] = False
    """Whether, with no `next_carrier`, parcels go to whoever's mission reaches the depot first."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.deadline = inf
        """When `on_timer` should next be called."""
        self.role: Role | None = None
        """For a protocol that forms clusters."""

    @abstractmethod
    def hello(self, room: int, now: float) -> bytes:
        """The payload, of at most `room` bytes, for the hello that is about to be sent."""

    @abstractmethod
    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        """A neighbour's hello has arrived, and `link` already reflects it."""

    def hello_interval(self, now: float) -> float:
        """The wished-for time to the next hello. The airtime budget may lengthen it."""
        return 0.5

    def beacon_interval(self, now: float) -> float:
        """The wished-for gap between signs of life. Short beacons fill in between hellos."""
        return inf

    def on_message(self, link: Link, payload: bytes, now: float) -> None:
        """A neighbour has called `send_message`."""
        return

    def on_link_change(self, link: Link, now: float) -> None:
        """A link has appeared, or a next hop has come into doubt or out of it."""
        return

    def candidates(self, now: float) -> Candidates | None:
        """The choices as they stand, for `fanetd why`. It is called on a copy of the node."""
        return None

    def rank(self, destination: int, now: float) -> dict[Link, float]:
        """As `candidates`, for a protocol with no policy: a score a next hop, the lowest best."""
        return {}

    def describe(self, now: float) -> dict[str, str]:
        """Its own lines in `fanetd status`, by title."""
        return {}

    def warnings(self, now: float) -> list[str]:
        """What it lacks, for `fanetd status`."""
        return []

    def next_carrier(self, depot: int, willing: Collection[Link], now: float) -> Link | None:
        """Which of these neighbours the courier should hand its parcels to, or None to hold on."""
        link = self.node.routes.get(depot)
        return link if link in willing else None

    def on_timer(self, now: float) -> None:
        """`deadline` has come, and has been reset to infinity."""
        return
