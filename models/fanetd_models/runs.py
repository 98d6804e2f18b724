"""A training run in a folder: it can be stopped at any time, and goes on where it was."""

import io
import pickle
import time
from collections.abc import Callable
from math import inf
from pathlib import Path
from typing import Any, Protocol

import msgspec
import torch

from fanetd.errors import UserError
from fanetd.files import make_folder, write_atomically
from fanetd_sitl.reproduce.estimates import Estimate
from fanetd_sitl.reproduce.figures import Panel, draw

CHECKPOINT, CURVES = "checkpoint.pt", "curves"
FORMAT = 1
SAVE_EVERY_S = 60.0
DQN_CURVES = {"reward": "Reward per episode", "loss": "Loss", "epsilon": "ε"}


class Trainee(Protocol):
    settings: Any
    rounds: list[Any]
    """Structs that hold `steps`, and a field for each curve."""

    @property
    def is_done(self) -> bool: ...
    def play_round(self) -> None: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any], /) -> None: ...


def train_in(
    folder: Path,
    kind: str,
    learner: Trainee,
    before_round: Callable[[], None],
    curves: dict[str, str] = DQN_CURVES,
) -> None:
    """Leaves the checkpoint there, and the learning curves as PNG and CSV."""
    make_folder(folder)
    heading = {"format": FORMAT, "kind": kind, "settings": msgspec.to_builtins(learner.settings)}
    if (folder / CHECKPOINT).exists():
        saved = read_checkpoint(folder)
        _check_same_run(folder, saved, heading)
        learner.load_state_dict(saved)
    saved_at = time.monotonic()
    while not learner.is_done:
        before_round()
        learner.play_round()
        if learner.is_done or time.monotonic() - saved_at > SAVE_EVERY_S:
            file = io.BytesIO()
            torch.save(heading | learner.state_dict(), file)
            write_atomically(folder / CHECKPOINT, file.getvalue())
            _write_curves(folder, learner.rounds, curves)
            saved_at = time.monotonic()


def read_checkpoint(folder: Path) -> dict[str, Any]:
    path = folder / CHECKPOINT
    try:
        saved: dict[str, Any] = torch.load(path, weights_only=True, mmap=True)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror or error}") from None
    except (RuntimeError, pickle.UnpicklingError, EOFError):
        raise UserError(f"{path} is damaged, or is not a checkpoint") from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise UserError(f"{path} is not a checkpoint in format {FORMAT}")
    return saved


def _check_same_run(folder: Path, saved: dict[str, Any], wanted: dict[str, Any]) -> None:
    before, now = ({"kind": each["kind"], **each["settings"]} for each in (saved, wanted))
    if changed := [f"{key} {before.get(key)}" for key in now if before.get(key) != now[key]]:
        raise UserError(
            f"{folder} holds a run with other settings ({', '.join(changed)}): "
            "give the same ones to resume it, or another --out"
        )


def _write_curves(folder: Path, rounds: list[Any], curves: dict[str, str]) -> None:
    lines = [rounds[0].__struct_fields__, *map(msgspec.structs.astuple, rounds)]
    text = "".join(",".join(map(str, line)) + "\n" for line in lines)
    write_atomically(folder / f"{CURVES}.csv", text.encode())
    steps = [each.steps for each in rounds]
    panels = [
        Panel("Steps", label, steps, {"": [Estimate(getattr(each, key), inf) for each in rounds]})
        for key, label in curves.items()
    ]
    write_atomically(folder / f"{CURVES}.png", draw(panels))
