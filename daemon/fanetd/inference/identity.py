"""A model is named after its content."""

import hashlib
from typing import Annotated

from msgspec import Meta

ModelId = Annotated[str, Meta(pattern=r"^[0-9a-f]{12}\Z")]


def model_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
