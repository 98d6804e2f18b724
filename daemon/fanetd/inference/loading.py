"""Finds the model that a router starts with: the user's own, or the one that we ship."""

from functools import lru_cache
from pathlib import Path

from fanetd.core.model import ModelKind
from fanetd.files import TooLarge, read_bytes
from fanetd.inference.admission import admit
from fanetd.inference.refusal import MAX_MODEL_BYTES, TOO_LARGE, Refused
from fanetd.inference.runtime import OnnxModel

SHIPPED = Path(__file__).parents[1] / "trained"


def model_file(kind: ModelKind, path: str | Path | None = None) -> Path:
    return Path(path) if path else SHIPPED / f"{kind.name}.onnx"


def read_model(path: Path) -> bytes:
    try:
        return read_bytes(path, MAX_MODEL_BYTES)
    except TooLarge:
        raise Refused("oversized", TOO_LARGE, path) from None


def load_model(kind: ModelKind, path: str | Path | None = None) -> OnnxModel:
    path = model_file(kind, path)
    try:
        return _admit_once(read_model(path), kind)
    except Refused as refusal:
        raise refusal.naming(path) from None


_admit_once = lru_cache(8)(admit)  # every node of a simulation shares one trial and one session
