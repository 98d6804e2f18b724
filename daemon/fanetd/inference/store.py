"""Keeps pushed models over a reboot: a file for each, and an index that is replaced last."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from fanetd.errors import LaterFormat, UserError
from fanetd.files import make_folder, write_atomically
from fanetd.inference.identity import ModelId, model_id
from fanetd.inference.loading import read_model
from fanetd.inference.refusal import Refused
from fanetd.stored import read_stored

FOLDER_NAME, INDEX_NAME = "models", "index.json"
MOST_PUSHED = 2
MAX_INDEX_BYTES = 1 << 16


class _Index(msgspec.Struct):
    version: Literal[1]
    replaces: ModelId | None
    pushed: Annotated[list[ModelId], msgspec.Meta(max_length=MOST_PUSHED)]


class Store:
    """Every call may block, and raises UserError if the disk fails."""

    def __init__(self, state_folder: Path, kind: str, replaces: str | None) -> None:
        """`replaces` is the id of the configured model, so that one changed by hand wins."""
        self._folder, self._replaces = state_folder / FOLDER_NAME / kind, replaces

    def pushed(self) -> list[str]:
        """The newest first."""
        path = self._folder / INDEX_NAME
        try:
            if not path.exists():
                return []
            index = read_stored(path, _Index, MAX_INDEX_BYTES)
        except (OSError, ValueError) as error:
            raise UserError(f"cannot read {path}: {error}") from None
        return index.pushed if index.replaces == self._replaces else []

    def read(self, name: str) -> bytes:
        if model_id(content := read_model(path := self._path(name))) != name:
            raise Refused("cut-off", "it has changed since it was saved", path)
        return content

    def save(self, pushed: list[str], contents: dict[str, bytes]) -> None:
        """`contents` need only hold the models that may not be on the disk yet."""
        try:
            self.pushed()
        except LaterFormat:
            raise
        except UserError:
            pass  # a damaged index is of use to nobody, and is replaced
        make_folder(self._folder)
        for name in contents.keys() & pushed:
            write_atomically(self._path(name), contents[name])
        index = _Index(1, self._replaces, pushed)
        write_atomically(self._folder / INDEX_NAME, msgspec.json.encode(index))
        with suppress(OSError):
            for path in self._leftovers(pushed):
                path.unlink()

    def _leftovers(self, pushed: list[str]) -> Iterator[Path]:
        wanted = {self._folder / INDEX_NAME, *map(self._path, pushed)}
        return (path for path in self._folder.iterdir() if path not in wanted)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.onnx"
