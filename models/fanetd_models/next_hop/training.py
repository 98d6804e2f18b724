"""Trains the `dqn` policy. The swarm that the agent learns in flies the agent's latest network."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from fanetd.core.policies.features import NEXT_HOP
from fanetd.inference.runtime import OnnxModel
from fanetd_models.dqn.learner import CURVES, Learner
from fanetd_models.dqn.settings import DqnSettings
from fanetd_models.next_hop.env import NextHopEnv, flying
from fanetd_models.next_hop.exporting import from_network
from fanetd_models.next_hop.network import Value
from fanetd_models.next_hop.worlds import FIRST_SEED
from fanetd_models.runs import Run
from fanetd_sitl.scenarios.load import load_scenario

TRIAL_CURVE = {"trial": "Avoidable loss in three fixed flights, %"}
TRIAL_SCENARIOS, TRIAL_SEED, TRIAL_S = ("shadows", "city", "busy"), FIRST_SEED - 1, 40


def train(folder: Path, settings: DqnSettings, on_progress: Callable[[int], None]) -> None:
    env = NextHopEnv()
    learner = Learner(env, Value, settings)

    def latest() -> OnnxModel:
        return OnnxModel(from_network(learner.network.get_submodule("cost"), {}).packaged({}))

    def fly_the_latest() -> None:
        on_progress(learner.steps)
        env.model = latest()

    learner.trial = lambda: _trial(latest())
    Run(folder, NEXT_HOP.name, learner).finish(fly_the_latest, TRIAL_CURVE | CURVES)


def _trial(model: OnnxModel) -> float:
    flights = [
        flying(model, load_scenario(name, seconds=TRIAL_S, warm_up_s=10), TRIAL_SEED)
        for name in TRIAL_SCENARIOS
    ]
    return 100 * fmean(flight.run().avoidable_loss for flight in flights)
