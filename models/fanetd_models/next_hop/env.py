"""A Gymnasium environment on the simulator. An episode is one packet's trip.

The agent sees what the node that holds the packet saw when it last chose its routes, since a
kernel route stands until then, and picks one of the hops that were safe. The packet really
crosses the medium, among the scenario's own traffic, which follows `model`.
"""

from typing import Any

import gymnasium
import numpy as np

from fanetd.core.model import Model
from fanetd.core.node import IP_AND_UDP_BYTES
from fanetd.core.policies.base import Candidates
from fanetd.core.policies.dqn import Dqn
from fanetd.core.policies.features import NEXT_HOP, describe
from fanetd_models.dqn.observations import Observation, candidate_space
from fanetd_models.next_hop.worlds import random_flight
from fanetd_sitl.addressing import FIRST_ADDRESS
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.scoring.scorer import Flow, Packet
from fanetd_sitl.sim.hosts import NO_ROUTE
from fanetd_sitl.sim.simulation import Simulation
from fanetd_sitl.world.medium import Frame

MOST_CANDIDATES = 6
MOST_HOPS = 12
FIRST_TRIP_S, TRIPS_PER_S = 5.0, 45.0
AGENTS_FLOW = -1
# Each transmission may collide with others' packets, the more so the busier the air is.
# The second is about what one more transmission costs the others, when the air is never idle.
TRANSMISSION_PRICE, BUSY_AIR_PRICE = 0.002, 0.2
EMPTY_RELAY_PRICE = 0.02


class Watched(Dqn):
    """Keeps each decision as it was made."""

    model_kind = None  # the environment supplies it
    decided: Candidates | None = None

    def on_commit(self, candidates: Candidates | None, now: float) -> None:
        self.decided = candidates
        if candidates:
            self.rows = describe(self.node, candidates, np.arange(candidates.path_cost.size))


def flying(model: Model | None, scenario: Scenario, seed: int) -> Simulation:
    flight = Simulation(scenario, policy=f"{__name__}:Watched", seed=seed)
    for host in flight.hosts:
        host.node.model = model
    return flight


class NextHopEnv(gymnasium.Env[Observation, np.int64]):
    """The reward is 1 on delivery, less small prices for airtime and a relay's battery.

    Candidates come cheapest first. An action that is masked out loses the packet.
    """

    def __init__(self, model: Model | None = None) -> None:
        self.observation_space = candidate_space(MOST_CANDIDATES, len(NEXT_HOP.features))
        self.action_space = gymnasium.spaces.Discrete(MOST_CANDIDATES)
        self.model = model
        """Flown from the next flight on. None is the formula."""
        self._flight: Simulation | None = None
        self._on_air: Packet | None = None
        self._now, self._nodes = 0.0, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """A seed begins a new flight. Without one, the flight goes on to its end."""
        super().reset(seed=seed)
        flight = self._flight if self._flight and seed is None else self._take_off()
        while True:
            self._now = max(self._now, FIRST_TRIP_S) + self.np_random.exponential(1 / TRIPS_PER_S)
            if self._now >= flight.scenario.seconds:
                flight = self._take_off()
                continue
            flight.run_until(self._now)
            source, sink = divmod(int(self.np_random.random() * self._nodes**2), self._nodes)
            self._packet = Packet(Flow(AGENTS_FLOW, source, sink), self._now, 0.0, [source])
            if (seen := self._observe(flight))["mask"].any():
                return seen, {}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        flight, packet, path = self._flight, self._packet, self._packet.path
        assert flight, "call reset first"
        reward, has_arrived = 0.0, False
        if action < len(self._hops):
            frame = self._send(flight, self._hops[action])
            reward, has_arrived = -self._price(flight, frame), frame.arrived
        seen, is_delivered = self._observe(flight), path[-1] == packet.flow.sink
        goes_on = has_arrived and len(self._hops) > 0 and len(path) <= MOST_HOPS
        return seen, reward + is_delivered, not goes_on, False, {"path": list(path)}

    def _take_off(self) -> Simulation:
        scenario, seed = random_flight(self.np_random)
        self._flight = flight = flying(self.model, scenario, seed)
        flight.on_forward, flight.on_outcome = self._hold_agents_packet, self._note_outcome
        self._now, self._nodes = 0.0, scenario.nodes
        self._size = scenario.traffic.packet_bytes + IP_AND_UDP_BYTES
        return flight

    def _observe(self, flight: Simulation) -> Observation:
        rows = np.zeros((MOST_CANDIDATES, len(NEXT_HOP.features)), np.float32)
        mask, self._hops = np.zeros(MOST_CANDIDATES, np.int8), []
        policy = flight.hosts[self._packet.path[-1]].node.policy
        assert isinstance(policy, Watched)
        decided, sink = policy.decided, FIRST_ADDRESS + self._packet.flow.sink
        if decided and sink in decided.destinations:
            column = decided.destinations.index(sink)
            costs = decided.path_cost[:, column]
            for place, row in enumerate(costs.argsort(kind="stable")[:MOST_CANDIDATES].tolist()):
                if costs[row] < np.inf:
                    rows[place] = policy.rows[row * len(decided.destinations) + column]
                    mask[place] = 1
                    self._hops.append(decided.links[row].address - FIRST_ADDRESS)
        return {"candidates": rows, "mask": mask}

    def _send(self, flight: Simulation, hop: int) -> Frame:
        frame = Frame(self._packet.path[-1], hop, self._size, self._packet, False)
        self._on_air = self._packet
        flight.medium.send(frame, self._now)
        while self._on_air:
            self._now = flight.agenda.next_time()
            flight.agenda.run_until(self._now)
        return frame

    def _price(self, flight: Simulation, frame: Frame) -> float:
        busy_share = sum([each.transmit_s for each in flight.medium.stations]) / self._now
        price = frame.attempts * (TRANSMISSION_PRICE + BUSY_AIR_PRICE * min(busy_share, 1) ** 3)
        if frame.receiver != self._packet.flow.sink:
            price += EMPTY_RELAY_PRICE * (1 - flight.batteries.levels[frame.receiver]) ** 4
        return price

    def _hold_agents_packet(self, packet: Packet, node: int, next_hop: int, now: float) -> int:
        return NO_ROUTE if packet.flow.index == AGENTS_FLOW else next_hop

    def _note_outcome(self, packet: Packet, *_: object) -> None:
        if packet is self._on_air:
            self._on_air = None
