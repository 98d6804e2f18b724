"""A training run in a folder: it can be stopped at any time, and goes on where it was."""

import io
import pickle
import time
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from typing import Any, ClassVar

import msgspec
import torch
from msgspec import Struct, structs

from fanetd.errors import UserError
from fanetd.files import make_folder, refuse_later_version, write_atomically
from fanetd_sitl.reproduce.estimates import Estimate
from fanetd_sitl.reproduce.figures import Panel, draw

CHECKPOINT, CURVES = "checkpoint.pt", "curves"
FORMAT = 1
SAVE_EVERY_S = 60.0
_DAMAGE = zipfile.BadZipFile, pickle.PickleError, RuntimeError, LookupError, TypeError, ValueError


class Trainee(ABC):
    """It learns in rounds, each of which depends on nothing but the saved state."""

    round_type: ClassVar[type[Struct]]
    """A point of the learning curves: `steps` so far, and a field for each curve."""

    def __init__(self, settings: Any) -> None:
        """`settings` is a struct with a `seed` and a number of `steps`."""
        torch.manual_seed(settings.seed)
        torch.set_num_threads(1)  # more would change the result, and not save time
        self.settings = settings
        self.rounds: list[Any] = []
        self.steps = 0

    @abstractmethod
    def play_round(self) -> None: ...

    @abstractmethod
    def parts(self) -> dict[str, Any]:
        """By name, each thing that learning changes. They have `state_dict`, as networks do."""

    @property
    def is_done(self) -> bool:
        return bool(self.steps >= self.settings.steps)

    def state_dict(self) -> dict[str, Any]:
        state = {name: part.state_dict() for name, part in self.parts().items()}
        return state | {"rounds": [structs.astuple(each) for each in self.rounds]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self.parts().items():
            part.load_state_dict(state[name])
        self.rounds = [self.round_type(*each) for each in state["rounds"]]
        self.steps = self.rounds[-1].steps


class Run:
    def __init__(self, folder: Path, kind: str, trainee: Trainee) -> None:
        """If the folder has a checkpoint, the trainee takes it up."""
        make_folder(folder)
        self._folder, self._trainee = folder, trainee
        settings = msgspec.to_builtins(trainee.settings)
        self._heading = {"format": FORMAT, "kind": kind, "settings": settings}
        if (folder / CHECKPOINT).exists():
            with open_checkpoint(folder, kind) as saved:
                _check_same_settings(folder, saved["settings"], settings)
                trainee.load_state_dict(saved)

    def finish(self, before_round: Callable[[], None], curves: dict[str, str]) -> None:
        """Leaves the checkpoint, and the `curves` as PNG and CSV: a label for each field drawn."""
        saved_at, trainee = time.monotonic(), self._trainee
        while not trainee.is_done:
            before_round()
            trainee.play_round()
            if trainee.is_done or time.monotonic() - saved_at > SAVE_EVERY_S:
                # First, since a run that is stopped after its last checkpoint does no more.
                _write_curves(self._folder, trainee.rounds, curves)
                file = io.BytesIO()
                torch.save(self._heading | trainee.state_dict(), file)
                write_atomically(self._folder / CHECKPOINT, file.getvalue())
                saved_at = time.monotonic()


@contextmanager
def open_checkpoint(folder: Path, kind: str) -> Iterator[dict[str, Any]]:
    """A part that turns out to be missing or misshapen is refused as damage too."""
    path = folder / CHECKPOINT
    damaged = UserError(f"{path} is damaged, or is not a checkpoint")
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            if archive.testzip():  # PyTorch writes checksums, but does not read them
                raise damaged
        saved = torch.load(path, weights_only=True, mmap=True)
        refuse_later_version(saved["format"], FORMAT, path)
        if saved["kind"] != kind:
            raise UserError(f"{folder} holds a {saved['kind']} run, not a {kind} run")
        yield saved
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror or error}") from None
    except _DAMAGE:
        raise damaged from None


def _check_same_settings(folder: Path, before: dict[str, Any], now: dict[str, Any]) -> None:
    if changed := [f"{key} {before.get(key)}" for key in now if before.get(key) != now[key]]:
        raise UserError(
            f"{folder} holds a run with other settings ({', '.join(changed)}): "
            "give the same ones to resume it, or another --out"
        )


def _write_curves(folder: Path, rounds: list[Any], curves: dict[str, str]) -> None:
    lines = [rounds[0].__struct_fields__, *map(structs.astuple, rounds)]
    text = "".join(",".join(map(str, line)) + "\n" for line in lines)
    write_atomically(folder / f"{CURVES}.csv", text.encode())
    steps = [each.steps for each in rounds]
    panels = [
        Panel("Steps", label, steps, {"": [Estimate(getattr(each, key), inf) for each in rounds]})
        for key, label in curves.items()
    ]
    write_atomically(folder / f"{CURVES}.png", draw(panels))
