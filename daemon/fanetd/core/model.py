"""What the core knows of a trained model. Its host loads one, and may swap it in flight."""

import typing

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Rows = NDArray[np.float32]
Entries = dict[int, tuple[float, int]]
"""A Q-table. By state: the value, and the visits behind it."""


class ModelKind(Struct, frozen=True):
    """A model takes a batch of rows with these features, and gives `outputs` numbers for each."""

    name: str
    features: tuple[str, ...]
    outputs: int = 1


class Model(typing.Protocol):
    def run(self, rows: Rows) -> Rows: ...
