"""Reads the JSON files that fanetd itself writes. Each holds the version of its format."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fanetd.files import read_text, refuse_later_version

T = TypeVar("T")

VERSION = 1


def read_stored(path: Path, schema: type[T], limit: int, version_key: str = "version") -> T:
    """Raises ValueError if it does not fit the schema, for the caller to say what that costs."""
    text = read_text(path, limit)
    try:
        version = msgspec.json.decode(text, type=dict[str, Any]).get(version_key)
        refuse_later_version(version, VERSION, path)
        return msgspec.json.decode(text, type=schema)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(error) from None
