"""Finds the model that a router starts with: the user's own, or the one that we ship."""

from functools import lru_cache
from pathlib import Path

from fanetd.core.model import ModelKind
from fanetd.errors import UserError
from fanetd.files import read_bytes
from fanetd.inference.runtime import OnnxModel

SHIPPED = Path(__file__).parents[1] / "trained"
MAX_MODEL_BYTES = 4 << 20


def model_file(kind: ModelKind, path: str | Path | None = None) -> Path:
    return Path(path) if path else SHIPPED / f"{kind.name}.onnx"


def load_model(kind: ModelKind, path: str | Path | None = None) -> OnnxModel:
    path = model_file(kind, path)
    model = _open(read_bytes(path, MAX_MODEL_BYTES))
    if (card := model.card) and (card.kind, card.features) != (kind.name, kind.features):
        raise UserError(f"{path} is not a {kind.name} model with this version's features")
    return model


_open = lru_cache(8)(OnnxModel)  # every node of a simulation shares one session
