"""Reads the small text files that users write, and writes files that survive a power cut."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fanetd.errors import LaterFormat, UserError

T = TypeVar("T")

MAX_TOML_BYTES = 1 << 20
# tomllib's memory grows with the square of a dotted key's length.
_ENDLESS_KEY = re.compile(r"(?:\.[^.,\n]++){100}")


class TooLarge(UserError):
    pass


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise TooLarge(f"{path} is larger than the limit of {limit:,} bytes")
    return content


def read_text(path: Path, limit: int) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_TOML_BYTES)
    if _ENDLESS_KEY.search(text):
        raise UserError(f"{path} is nested too deeply")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply") from None


def validate(values: dict[str, Any], schema: type[T], source: object) -> T:
    """Check values against a schema; an error names `source` and the key."""
    try:
        return msgspec.convert(values, schema)
    except msgspec.ValidationError as error:
        raise UserError(f"{source}: {_reword(str(error), schema)}") from None


def _reword(message: str, schema: type) -> str:
    message = message.replace("`$.", "`").replace("Object contains unknown field", "no key")
    message = re.sub(r"Expected `str` matching regex .* - at", "not a valid value - at", message)
    # In TOML, a line added at the end of a file falls into its last table.
    misplaced = re.match(r"no key `(\w+)` - at", message)
    if misplaced and misplaced[1] in getattr(schema, "__struct_fields__", ()):
        return f"{message}; it belongs above the first [table]"
    return message


def refuse_later_version(found: object, known: int, source: object) -> None:
    """Before anything else in a file is judged, since a later format may have other keys."""
    if isinstance(found, int) and found > known:
        raise LaterFormat(
            f"{source} is version {found} of its format, and this fanetd reads version {known}: "
            "upgrade fanetd"
        )


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot make {path}: {error.strerror}") from None


def sync_folder(path: Path) -> None:
    """Until this, a power cut may undo a rename."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        with suppress(OSError):  # some shared folders cannot
            sync_folder(path.parent)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise UserError(f"cannot write {path}: {error.strerror}") from None
