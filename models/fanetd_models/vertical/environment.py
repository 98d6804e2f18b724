"""An episode is one packet's trip across a snapshot, and an action is its next hop."""

from random import Random
from typing import Any

import gymnasium
import numpy as np
from msgspec import structs

from fanetd.core.protocols.vertical.choosers import Shortest
from fanetd.core.protocols.vertical.features import FEATURES, features
from fanetd.core.protocols.vertical.graph import UNREACHABLE
from fanetd.core.protocols.vertical.planner import Planner
from fanetd.core.protocols.vertical.survey import EPOCH_S, Survey
from fanetd_models.dqn.observations import Observation, candidate_space
from fanetd_sitl.snapshots.life import EMPTY_SHARE, PLANE_RANGES_M, UNIFORM_RANGES_M, Setting
from fanetd_sitl.snapshots.swarm import SteppedSwarm
from fanetd_sitl.snapshots.traffic import Tally, carry

MOST_CANDIDATES = 24
EPISODES_PER_SNAPSHOT = 20
SETTINGS = [
    Setting(drones, top_speed, ranges_m)
    for drones in (40, 100, 200)
    for top_speed in (40, 100)
    for ranges_m in (UNIFORM_RANGES_M, PLANE_RANGES_M)
    if drones > 40 or ranges_m == UNIFORM_RANGES_M
]
# Snapshots have no radio and no queues, but the model will meet both in flight.
LOSSY_SHARE, LEAST_SUCCESS = 0.2, 0.5
BUSY_SHARE = 0.2

SUCCESS_WEIGHT = 0.5
HOP_COST = 1.1
DRAINED_COST = 0.25
DELIVERY, BREAKAGE = 1.0, -10.0


def hop_reward(success: float, queue: float, energy: float) -> float:
    """For a hop that gets across: the link's success rate, and the next node's state."""
    base = SUCCESS_WEIGHT * success + (1 - SUCCESS_WEIGHT) * (1 - queue)
    return base - HOP_COST - DRAINED_COST * (1 - energy)


class Trips(gymnasium.Env[Observation, np.int64]):
    def __init__(self) -> None:
        self.observation_space: gymnasium.Space[Any] = candidate_space(
            MOST_CANDIDATES, len(FEATURES)
        )
        self.action_space = gymnasium.spaces.Discrete(MOST_CANDIDATES)
        self._scenarios = {setting: setting.scenario() for setting in SETTINGS}
        self._swarm: SteppedSwarm | None = None
        self._episodes_left = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._swarm, self._episodes_left = None, 0
        while not self._episodes_left:
            self._next_snapshot()
        self._episodes_left -= 1
        self._at, self._to = self._pairs[self.np_random.integers(len(self._pairs))]
        self._age = self.np_random.uniform(0, EPOCH_S)
        return self._observe(), {}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        survey, links = self._graph.survey, self._graph.links
        self._at, link = self._nodes[action], self._links[action]
        is_lost = self.np_random.random() >= links.success[link]
        if is_lost or min(links.expiry[link], self._emptied_at[self._at]) < self._age:
            return self._observe(), BREAKAGE, True, False, {}
        reward = hop_reward(links.success[link], survey.queue[self._at], survey.energy[self._at])
        has_arrived = bool(self._at == self._to)
        return self._observe(), float(reward + DELIVERY * has_arrived), has_arrived, False, {}

    def _observe(self) -> Observation:
        choices = self._graph.choices(np.array([self._at]), np.array([self._to]))
        kept = np.argsort(choices.hops, kind="stable")[:MOST_CANDIDATES]
        self._nodes, self._links = choices.node[kept], choices.link[kept]
        rows = np.zeros((MOST_CANDIDATES, len(FEATURES)), np.float32)
        rows[: len(kept)] = features(choices)[kept]
        return {"candidates": rows, "mask": (np.arange(len(rows)) < len(kept)).astype(np.int8)}

    def _next_snapshot(self) -> None:
        """The swarm's other traffic takes the shortest paths, and drains the batteries."""
        rng, swarm = self.np_random, self._swarm
        if not swarm or (swarm.joules <= 0).mean() >= EMPTY_SHARE or swarm.time > 10 * EPOCH_S:
            setting = SETTINGS[rng.integers(len(SETTINGS))]
            seed = int(rng.integers(2**16, 2**32))  # clear of the seeds that results are given on
            self._swarm = swarm = SteppedSwarm(self._scenarios[setting], setting.drones, seed)
            self._planner = Planner()
        self._graph = graph = self._planner.lay_out(_roughen(swarm.survey(), rng)).graph
        self._emptied_at = carry(swarm, Shortest(graph, None, Random(0)), rng, Tally())
        swarm.step()
        self._pairs = np.argwhere((graph.hops > 0) & (graph.hops < UNREACHABLE))
        self._episodes_left = min(EPISODES_PER_SNAPSHOT, len(self._pairs))


def _roughen(survey: Survey, rng: np.random.Generator) -> Survey:
    def shortfalls(count: int, share: float) -> np.ndarray:
        return rng.random(count, np.float32) * (rng.random(count) < share)

    success = 1 - (1 - LEAST_SUCCESS) * shortfalls(len(survey.links.a), LOSSY_SHARE)
    links = structs.replace(survey.links, success=success)
    return structs.replace(survey, links=links, queue=shortfalls(len(survey.ids), BUSY_SHARE))
