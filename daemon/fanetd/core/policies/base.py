"""The interface between a protocol and a policy."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fanetd.core.links.link import Link
from fanetd.core.model import ModelKind

if TYPE_CHECKING:
    from fanetd.core.node import Node

Matrix = NDArray[np.float64]


class Candidates(Struct, gc=False):
    """Every choice of one decision round: a row per link and a column per destination."""

    links: list[Link]
    destinations: tuple[int, ...]
    path_cost: Matrix
    """The link's cost plus what the neighbour announced; infinite where the hop is unsafe."""
    offered: Matrix
    """What the neighbour announced."""
    hops: NDArray[np.uint8]
    """From the neighbour to the destination."""
    current: NDArray[np.bool_]
    """True where the link is the next hop now."""
    now: float


class Policy(ABC):
    model_kind: ClassVar[ModelKind | None] = None
    """If set, `node.model` is of this kind, or None when no model can be run."""
    controller_model_kind: ClassVar[ModelKind | None] = None
    """If set, the protocol's controller has a model of this kind."""
    reads_vitals: ClassVar[bool] = False
    """Whether nodes tell each other their battery, queue and load."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def reprice(self, candidates: Candidates) -> Matrix | None:
        """A better `path_cost`, if it knows one. That is then scored, and announced."""
        return None

    def on_commit(self, candidates: Candidates | None, now: float) -> None:
        """The routes have been chosen from these. A policy learns here, and not while scoring."""
        return

    @abstractmethod
    def score(self, candidates: Candidates) -> Matrix:
        """A score per candidate. The lowest safe one in each column becomes the next hop."""
