"""Keeps the results of work that is not a plain flight, so that an interrupted study resumes."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar, get_type_hints

import msgspec

from fanetd.files import make_folder, write_atomically
from fanetd.inference.loading import SHIPPED

A = TypeVar("A")
R = TypeVar("R")


@cache
def _digest(folder: Path) -> bytes:
    """Of the code, scenarios and models in it."""
    files = sorted(file for kind in ("py", "toml", "onnx") for file in folder.rglob(f"*.{kind}"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


class FinishedWork(Generic[A, R]):
    """A file's name is a hash of all that its result depends on, so none that is stale is read."""

    def __init__(self, folder: Path, work: Callable[[A], R]) -> None:
        """`work` is a plain function. Its argument and its declared result must fit in JSON."""
        make_folder(folder)
        self._folder, self._result_type = folder, get_type_hints(work)["return"]
        packages = "fanetd", "fanetd_sitl", work.__module__.partition(".")[0]
        sources = [SHIPPED, *(Path(sys.modules[name].__path__[0]) for name in packages)]
        name = f"{work.__module__}.{work.__qualname__}"
        self._identity = b"".join([*map(_digest, sources), name.encode()])

    def load(self, item: A) -> R | None:
        try:
            result: R = msgspec.json.decode(self._path(item).read_bytes(), type=self._result_type)
        except (OSError, msgspec.DecodeError):
            return None
        return result

    def save(self, item: A, result: R) -> None:
        write_atomically(self._path(item), msgspec.json.encode(result))

    def _path(self, item: A) -> Path:
        fingerprint = hashlib.sha256(self._identity + msgspec.json.encode(item)).hexdigest()
        return self._folder / f"{fingerprint[:24]}.json"
