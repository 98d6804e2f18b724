"""What a model file says about itself, as JSON under one key of its ONNX metadata."""

from typing import Any

from msgspec import Struct

METADATA_KEY = "fanetd"
FORMAT = 1


class Card(Struct, frozen=True):
    format: int
    kind: str
    features: tuple[str, ...]
    training: dict[str, Any] = {}
    evaluation: dict[str, Any] = {}
