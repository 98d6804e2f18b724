import json

import numpy as np
import pytest
from click.testing import CliRunner

from fanetd.cli import fanetd
from fanetd.errors import UserError
from fanetd.topology.rings import along, total
from fanetd.topology.solvers.exact import exact
from fanetd.topology.solvers.wavegan import load_generator, surprise, wavegan
from fanetd_models.wavegan.labels import Labels, swarm_costs
from fanetd_sitl.reproduce import wavegan as paper
from studies import reproduced


def train(out, *flags):
    tiny = ["--drones=7", "--instances=35", "--batch=4", "--jobs=1", "--json", f"--out={out}"]
    return CliRunner().invoke(fanetd, ["model", "train", "wavegan", *tiny, *flags])


def greedy_gap(done):
    return json.loads(done.stdout)["card"]["evaluation"]["greedy_gap"]


def test_training_learns_and_its_model_runs_at_any_size(tmp_path, monkeypatch):
    monkeypatch.setattr("fanetd_models.wavegan.training.UNSEEN", 15)
    first = train(tmp_path / "a", "--steps=100")
    curves = np.loadtxt(tmp_path / "a" / "curves.csv", delimiter=",", skiprows=1)
    assert curves[-1, 1] < 0.8 * curves[0, 1]
    refusal = train(tmp_path / "a", "--steps=100", "--instances=900").stderr
    assert "instances 35" in refusal and "labels" not in refusal

    warm = train(tmp_path / "b", "--steps=1", f"--start={tmp_path / 'a'}")
    assert greedy_gap(warm) == pytest.approx(greedy_gap(first), rel=0.5)
    generator = load_generator(7, tmp_path / "b" / "wavegan-7.onnx")
    assert sorted(wavegan(swarm_costs(12, 500, 0), generator)) == list(range(12))


@pytest.mark.parametrize("spoil", [lambda saved: saved[:-9], lambda saved: saved[:-9] + bytes(9)])
def test_damaged_labels_are_named(spoil, tmp_path):
    np.save(path := tmp_path / "rings-v1-7-1-0.npy", np.tile(np.arange(7, dtype=np.int16), (50, 1)))
    (labels := Labels(7, 1, tmp_path)).solve(50, 1, print)
    assert labels[49][1] == list(range(7))
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(UserError, match=f"{path.name} is damaged"):
        labels.solve(50, 1, print)


@pytest.mark.parametrize("drones", [10, 20, 50])
def test_each_shipped_model_knows_the_best_rings_links_and_usually_finds_it(drones):
    generator = load_generator(drones)
    assert generator.card.training["drones"] == drones
    swarms = [swarm_costs(drones, 500, number) for number in range(10)]
    gaps, chances = [], []
    for costs in swarms:
        best = exact(costs)
        gaps.append(total(costs, wavegan(costs, generator)) / total(costs, best) - 1)
        chances.append(np.exp(-along(surprise(costs, generator), best)))
    assert np.median(gaps) < 0.02 and np.mean(chances) > 0.5


def test_the_order_of_the_drones_does_not_matter():
    costs, generator = swarm_costs(20, 500, 0), load_generator(20)
    shuffle = np.ix_(*[np.random.default_rng(0).permutation(20)] * 2)
    expected = surprise(costs, generator)[shuffle]
    assert surprise(costs[shuffle], generator) == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_the_reproduction_runs_from_end_to_end(tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "SWARMS", dict.fromkeys(paper.PAPER, (2, 2)))
    monkeypatch.setattr(paper, "CEILINGS_M", (45, 105))
    monkeypatch.setattr(paper, "PER_BATCH", 2)
    monkeypatch.setattr(paper, "RATE_SWARMS", (2, 2))
    findings = reproduced("wavegan", tmp_path)
    assert findings.tables["gaps"][1][:4] == ["8", "0", "0.00 ± 0.00", "0.00 ± 0.00"]
    assert len(findings.tables["claims"]) == 12 and len(findings.figures) == 1
