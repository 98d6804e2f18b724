"""Trains the `dqn` policy. The swarm that the agent learns in flies the agent's latest network."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from fanetd.core.policies.features import NEXT_HOP
from fanetd.inference.runtime import OnnxModel
from fanetd_models.dqn.learner import Learner
from fanetd_models.dqn.settings import DqnSettings
from fanetd_models.next_hop.env import NextHopEnv, flying
from fanetd_models.next_hop.exporting import from_network
from fanetd_models.next_hop.network import Value
from fanetd_models.next_hop.worlds import FIRST_SEED
from fanetd_models.runs import DQN_CURVES, train_in
from fanetd_sitl.scenarios.load import load_scenario

SETTINGS = DqnSettings(
    steps=900_000,
    steps_per_round=20_000,
    memory=600_000,
    batch=512,
    learn_every=32,
    target_every=200,
    learning_rate=0.002,
    anneal=True,
    weight_decay=0.03,
    gamma=1.0,
    epsilon_decay=0.9997,
    epsilon_floor=0.3,
    double=True,
    loss="cross-entropy",
)


CURVES = {"trial": "Avoidable loss in three fixed flights, %", **DQN_CURVES}
TRIAL_SCENARIOS, TRIAL_SEED, TRIAL_S = ("shadows", "city", "busy"), FIRST_SEED - 1, 40


def train(folder: Path, settings: DqnSettings, on_progress: Callable[[int], None]) -> Learner:
    env = NextHopEnv()
    learner = Learner(env, Value, settings)

    def latest() -> OnnxModel:
        return OnnxModel(from_network(learner.network.get_submodule("cost"), {}).packaged({}))

    def fly_the_latest() -> None:
        on_progress(learner.steps)
        env.model = latest()

    learner.trial = lambda: _trial(latest())
    train_in(folder, NEXT_HOP.name, learner, fly_the_latest, CURVES)
    return learner


def _trial(model: OnnxModel) -> float:
    flights = [
        flying(model, load_scenario(name, seconds=TRIAL_S, warm_up_s=10), TRIAL_SEED)
        for name in TRIAL_SCENARIOS
    ]
    return 100 * fmean(flight.run().avoidable_loss for flight in flights)
