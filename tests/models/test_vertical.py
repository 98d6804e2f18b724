from statistics import fmean

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from msgspec import structs, to_builtins

from fanetd.core.protocols.vertical.choosers import CHOOSERS
from fanetd.inference.loading import load_model
from fanetd_models.cli.vertical import vertical
from fanetd_models.vertical import convergence, training
from fanetd_models.vertical.environment import BREAKAGE, Trips, hop_reward
from fanetd_models.vertical.settings import PAPER, SHIPPED
from fanetd_models.vertical.table import QTable
from fanetd_sitl.reproduce.vertical import flights, sweeps
from fanetd_sitl.sim.simulation import Simulation
from fanetd_sitl.snapshots.life import Setting, live
from studies import reproduced


def test_the_reward_of_a_hop():
    assert hop_reward(success=1, queue=0, energy=1) == pytest.approx(-0.1)
    assert hop_reward(success=0.8, queue=0.4, energy=0.2) == pytest.approx(0.4 + 0.3 - 1.1 - 0.2)


def test_the_table_has_five_bins_each_of_speed_and_energy_and_learns_by_bellman():
    table, rows = QTable(), torch.zeros(3, 8)
    rows[:, :2] = torch.tensor([[0.1, 0.1], [0.5, 0.7], [1, 1]])
    assert table.cells(rows).tolist() == [0, 13, 24]
    table.q[13] = 2
    table.update(13, -1, 4, structs.replace(PAPER, learning_rate=0.25))
    assert table(rows).flatten().tolist() == pytest.approx([0, 0.75 * 2 + 0.25 * (-1 + 3.8), 0])


def test_a_trip_ends_in_a_delivery_or_a_breakage_and_every_other_hop_costs():
    env, endings = Trips(), []
    for episode in range(100):
        env.reset(seed=None if episode else 1)
        while not (step := env.step(np.int64(0)))[2]:
            assert -1.35 <= step[1] <= -0.1 and step[0] in env.observation_space
        endings.append(step[1])
    delivered = [reward for reward in endings if reward != BREAKAGE]
    assert 30 < len(delivered) < 100 and fmean(delivered) > 0.5 and max(delivered) <= 0.9


@pytest.mark.parametrize("policy", SHIPPED)
def test_a_shipped_model_has_the_commands_settings_and_the_scores_on_its_card(policy):
    card = load_model(CHOOSERS[policy].model_kind).card
    assert card.training == to_builtins(SHIPPED[policy])
    lives = [live(Setting(), policy, seed) for seed in training.TUNING_SEEDS]
    delivered = fmean(life.tally.delivered for life in lives)
    assert delivered == pytest.approx(card.evaluation["delivered"], rel=0.03)


@pytest.mark.parametrize("policy", SHIPPED)
def test_a_newly_trained_model_is_the_one_that_the_controller_flies(policy, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "TUNING_SEEDS", [1])
    done = CliRunner().invoke(vertical, ["--policy", policy, "--steps", "100", "--out", tmp_path])
    assert done.exit_code == 0, done.output
    (path,) = tmp_path.glob("*.onnx")
    flight = Simulation("ladder", protocol="vertical", policy=policy, model=path)
    flight.run_until(12)
    controller = flight.control["vertical"]
    assert controller.model.card.training["steps"] == 100
    plan = controller.describe(flight.now)
    assert len(plan["nodes"]) == 5 and plan["central_fault"] is None


def test_the_papers_experiments_run_at_a_tiny_size(tmp_path, monkeypatch):
    monkeypatch.setattr(sweeps, "REDUCED", sweeps.Size({50: 2, 60: 2}, (50, 100)))
    monkeypatch.setattr("fanetd_sitl.snapshots.life.MOST_STEPS", 2)
    monkeypatch.setattr(
        flights, "REDUCED", [flights.Swarm(4, 4, 2, ("dqn", flights.NO_CONTROLLER))]
    )
    monkeypatch.setattr(convergence, "REDUCED", convergence.Size(1, (50,), episodes=20))
    findings = reproduced("vertical", tmp_path)
    rows = {name: len(table) - 1 for name, table in findings.tables.items()}
    assert rows == {"snapshots": 10, "variants": 3, "claims": 27, "flights": 2}
    assert len(findings.figures) == 3
