"""What the training commands refuse before they do any work."""

import pytest
from click.testing import CliRunner

from fanetd.cli import fanetd


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("next-hop --steps=0", "'--steps': Expected `int` >= 1"),
        ("vertical --learning-rate=2", "'--learning-rate': Expected `float` <= 1"),
        ("wavegan --learning-rate=nan", "'--learning-rate': Expected `float` > 0"),
        ("wavegan --seed=101", "'--seed': Expected `int` <= 100"),
        ("qtable --out=table.onnx", "must end in .json"),
        ("environment --flights=3", "10 folds need at least 10 flights"),
        ("environment --out=missing/a.onnx", "cannot write"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(command, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(fanetd, f"model train {command}", catch_exceptions=False)
    assert done.exit_code and cause in done.stderr and not list(tmp_path.iterdir())
