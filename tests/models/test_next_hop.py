"""From the simulator to a model file, and what users bring instead of a training run."""

import json
import warnings

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from gymnasium.utils.env_checker import check_env
from onnx import load_from_string

from fanetd.cli import fanetd
from fanetd.core.policies.features import NEXT_HOP
from fanetd.inference.loading import SHIPPED, load_model
from fanetd.inference.tables import read_table
from fanetd_models.next_hop import checking
from fanetd_models.next_hop.env import NextHopEnv
from graphs import linear

WIDTH = len(NEXT_HOP.features)


def model(*words):
    done = CliRunner().invoke(fanetd, ["model", *map(str, words)], catch_exceptions=False)
    return done.exit_code, done.stdout, done.stderr


@pytest.fixture(autouse=True)
def short_sample(monkeypatch):
    monkeypatch.setattr(checking, "SAMPLE_TO_S", checking.SAMPLE_FROM_S + 2)


def test_the_environment_keeps_gymnasiums_contract():
    check_env(NextHopEnv(), skip_render_check=True)


def test_an_episode_is_a_packets_trip_and_pays_only_on_delivery():
    env, delivered = NextHopEnv(), 0
    env.reset(seed=3)
    for _ in range(100):
        env.reset()
        is_over, rewards = False, []
        while not is_over:
            _, reward, is_over, _, info = env.step(np.int64(0))
            rewards.append(reward)
        assert all(reward < 0 for reward in rewards[:-1])
        if rewards[-1] > 0:
            delivered += 1
            assert len(info["path"]) == len(rewards) + 1
    assert 70 < delivered <= 100


def test_an_export_carries_its_features_settings_and_scores(brief_training):
    card = load_model(NEXT_HOP, brief_training / "next-hop.onnx").card
    assert (card.format, card.features) == (1, NEXT_HOP.features)
    assert card.training["steps"] == 1000 <= card.training["steps_done"]
    assert card.evaluation["scores"][0]["scenario"] == "chain"
    assert card.evaluation["same_choices_as_pytorch"] > 0.999
    assert (brief_training / "run" / "curves.png").exists()


def test_check_finds_parity_with_the_source_and_notices_another_model(brief_training):
    source = "--source", brief_training / "run", "--seeds=0", "--json"
    status, out, _ = model("check", brief_training / "next-hop.onnx", *source)
    found = json.loads(out)
    assert status == 0 and found["pytorch_difference"] < 1e-4 and found["same_choices"] > 0.999
    status, _, error = model("check", SHIPPED / "next-hop.onnx", *source)
    assert status and "differ from PyTorch's" in error


def test_int8_is_smaller_and_chooses_nearly_the_same(brief_training, tmp_path):
    out = tmp_path / "small.onnx"
    said = model("export", brief_training / "run", "--int8", "--seeds=0", "--out", out, "--json")[1]
    assert json.loads(said)["card"]["evaluation"]["same_choices_as_pytorch"] > 0.9
    assert "MatMulInteger" in {n.op_type for n in load_from_string(out.read_bytes()).graph.node}


def test_an_export_never_overwrites_its_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    content = (SHIPPED / "next-hop.onnx").read_bytes()
    (source := tmp_path / "next-hop.onnx").write_bytes(content)
    status, _, error = model("export", source, "--int8")
    assert status and "overwrite its source" in error and source.read_bytes() == content


def save_script(network, path):
    with warnings.catch_warnings(action="ignore"):
        torch.jit.save(torch.jit.script(network), path)


def save_program(network, path):
    batch = ({0: torch.export.Dim("batch")},)
    program = torch.export.export(network, (torch.zeros(4, WIDTH),), dynamic_shapes=batch)
    torch.export.save(program, path)


@pytest.mark.parametrize("save", [save_script, save_program])
def test_a_users_own_pytorch_model_gives_the_same_outputs(save, tmp_path):
    network = torch.nn.Sequential(torch.nn.Linear(WIDTH, 1), torch.nn.Softplus())
    save(network, source := tmp_path / "mine.pt2")
    assert model("export", source, "--seeds=0", "--out", tmp_path / "mine.onnx")[0] == 0
    rows = np.random.default_rng(1).uniform(-1, 1, (7, WIDTH)).astype(np.float32)
    wanted = network(torch.from_numpy(rows)).detach().numpy()
    assert load_model(NEXT_HOP, tmp_path / "mine.onnx").run(rows) == pytest.approx(wanted, 1e-4)


def test_a_users_own_onnx_model_gains_a_card_and_an_older_opset(tmp_path):
    content = linear(np.ones((WIDTH, 1)), shape=("n", WIDTH), card=None, opset=18)
    (source := tmp_path / "mine.onnx").write_bytes(content)
    assert model("export", source, "--seeds=0", "--out", out := tmp_path / "out.onnx")[0] == 0
    assert load_model(NEXT_HOP, out).card.features == NEXT_HOP.features
    assert load_from_string(out.read_bytes()).opset_import[0].version == 16


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: torch.save(torch.nn.Linear(WIDTH, 1).state_dict(), path), "no graph"),
        (lambda path: save_script(torch.nn.Linear(5, 1), path), f"[batch, {WIDTH}]"),
        (lambda path: save_script(torch.nn.Linear(WIDTH, 3), path), "wrong-shaped"),
        (lambda path: path.write_text("hello"), "cut-off"),
        (lambda path: path.mkdir(), "cannot read"),
    ],
)
def test_an_unfit_source_is_refused_with_its_cause(write, cause, tmp_path):
    write(source := tmp_path / "source")
    status, _, error = model("export", source, "--seeds=0", "--out", tmp_path / "out.onnx")
    assert status and cause in error and not (tmp_path / "out.onnx").exists()


def test_a_table_is_trained_and_checked(tmp_path):
    table = tmp_path / "table.json"
    assert model("train", "qtable", "--flights=1", "--out", table)[0] == 0
    assert any(value > 0 for value, _ in read_table(table).values())
    status, out, _ = model("check", table, "--scenarios=chain", "--seeds=1", "--seconds=10")
    assert status == 0 and "chain" in out and "A decision round" in out
