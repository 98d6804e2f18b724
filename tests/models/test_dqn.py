"""The learner, on a task whose true values can be worked out by hand."""

import gymnasium
import numpy as np
import pytest
import torch
from msgspec.structs import replace

from fanetd.errors import UserError
from fanetd_models import runs
from fanetd_models.dqn.learner import Learner
from fanetd_models.dqn.observations import candidate_space
from fanetd_models.dqn.settings import DqnSettings

SETTINGS = DqnSettings(
    steps=600,
    steps_per_round=150,
    memory=400,
    batch=32,
    target_every=10,
    learning_rate=0.05,
    anneal=True,
    gamma=0.5,
    epsilon_floor=0.5,
)


class Fork(gymnasium.Env):
    """Take 0.3 now, or nothing now and then 0.2 or 1. The third row is never allowed."""

    observation_space = candidate_space(3, 4)
    action_space = gymnasium.spaces.Discrete(3)

    def _see(self):
        rows = np.eye(4, dtype=np.float32)[[self.at, self.at + 1, 3]]
        return {"candidates": rows, "mask": np.array([1, 1, 0], np.int8)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return self._see(), {}

    def step(self, action):
        assert action < 2
        row, self.at = self.at + action, 2
        return self._see(), [0.3, 0, 0.2, 1][row], row != 1, False, {}


def learner(**changes):
    return Learner(Fork(), lambda: torch.nn.Linear(4, 1), replace(SETTINGS, **changes))


def trained(folder, before_round=lambda: None, **changes):
    runs.Run(folder, "fork", made := learner(**changes)).finish(before_round, {"loss": "Loss"})
    return made.network(torch.eye(4)).flatten().tolist()


@pytest.mark.parametrize("double", [False, True])
def test_it_learns_the_true_values(tmp_path, double):
    assert trained(tmp_path, double=double) == pytest.approx([0.3, 0.5, 0.2, 1], abs=0.02)
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert len((tmp_path / "curves.csv").read_text().splitlines()) == 5


def test_a_run_that_was_stopped_resumes_to_the_very_same_model(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(runs, "_write_curves", lambda *_: None)
    rounds = iter(range(2))
    with pytest.raises(StopIteration):
        trained(tmp_path / "a", rounds.__next__)
    resumed = []
    assert trained(tmp_path / "a", lambda: resumed.append(1)) == trained(tmp_path / "b")
    assert len(resumed) == 2
    with pytest.raises(UserError, match=r"other settings \(seed 1\)"):
        trained(tmp_path / "a", seed=2)


def resaved(path, change):
    torch.save(change(torch.load(path)), path)


def flip_a_weight(path):
    weights = torch.load(path)["network"]["weight"].numpy().tobytes()
    path.write_bytes(path.read_bytes().replace(weights, b"\1" + weights[:-1], 1))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "is damaged"),
        (flip_a_weight, "is damaged"),
        (lambda path: resaved(path, lambda saved: saved["network"]), "is not a checkpoint"),
        (lambda path: resaved(path, lambda saved: saved | {"target": {}}), "is damaged"),
        (lambda path: resaved(path, lambda _: {"format": 2}), "version 2 of its format"),
        (lambda path: resaved(path, lambda saved: saved | {"kind": "vertical"}), "a vertical run"),
    ],
)
def test_an_unfit_checkpoint_is_named_and_kept(spoil, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "_write_curves", lambda *_: None)
    trained(tmp_path, steps=5)
    spoil(path := tmp_path / runs.CHECKPOINT)
    content = path.read_bytes()
    with pytest.raises(UserError, match=cause):
        trained(tmp_path, steps=5)
    assert path.read_bytes() == content
