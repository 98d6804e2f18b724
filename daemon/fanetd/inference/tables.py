"""The file that holds a Q-table."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from fanetd.core.model import Entries
from fanetd.errors import UserError
from fanetd.inference.loading import SHIPPED
from fanetd.inference.refusal import MAX_MODEL_BYTES
from fanetd.stored import read_stored

TABLE_NAME = "qtable.json"


class _TableFile(Struct):
    format: Literal[1]
    kind: Literal["qtable"]
    entries: dict[int, tuple[Annotated[float, Meta(ge=-10, le=10)], Annotated[int, Meta(ge=0)]]]
    training: dict[str, Any] = {}


def table_file(given: str | Path | None) -> Path:
    return Path(given or SHIPPED / TABLE_NAME)


def read_table(path: Path) -> Entries:
    refusal = f"{path} is not a Q-table"
    if path.suffix.lower() == ".onnx":
        raise UserError(f"{refusal}: an ONNX model needs the policy `dqn`")
    try:
        return read_stored(path, _TableFile, MAX_MODEL_BYTES, "format").entries
    except ValueError as error:
        raise UserError(f"{refusal}: {error}") from None


def encode_table(entries: Entries, training: dict[str, Any]) -> bytes:
    return msgspec.json.encode(_TableFile(1, "qtable", entries, training)) + b"\n"
