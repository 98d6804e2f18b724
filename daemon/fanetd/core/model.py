"""What the core knows of a trained model. Its host loads one, and may swap it in flight."""

import typing

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Rows = NDArray[np.float32]


class ModelKind(Struct, frozen=True):
    """A model takes a batch of rows with these features, and gives `outputs` numbers for each."""

    name: str
    features: tuple[str, ...]
    outputs: int = 1


class Model(typing.Protocol):
    def run(self, rows: Rows) -> Rows: ...
