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
    """Whether nodes tell each other their battery and queue."""

    def __init__(self, node: Node) -> None:
        self.node = node

    @abstractmethod
    def score(self, candidates: Candidates) -> Matrix:
        """A score per candidate. The lowest safe one in each column becomes the next hop."""
