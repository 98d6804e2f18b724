"""Keeps enough of a flight to draw it again, at a size that does not grow with its length."""

from math import ceil, inf

import numpy as np
from msgspec import Struct

from fanetd_sitl.scoring.scorer import Flow, Scorer, Tally
from fanetd_sitl.world.motion import TICK_S
from fanetd_sitl.world.world import Snapshot, World

MOST_NODE_FRAMES = 30_000
MOST_FRAMES = 900
SHORTEST_STRIDE = 5


class ReplayFrame(Struct, array_like=True):
    time: float
    positions: list[list[int]]
    links: list[list[int]]
    """Two nodes, and the percentage that the link delivers."""
    paths: list[list[int]]
    """Per flow; empty while it is losing packets."""
    delivered: float | None
    bound: float | None


class Recording(Struct):
    drones: int
    scored_from_s: float
    flows: list[tuple[int, int]]
    buildings: list[list[list[float]]]
    frames: list[ReplayFrame]


class Replay:
    def __init__(self, world: World) -> None:
        scenario = world.scenario
        frames = min(MOST_FRAMES, MOST_NODE_FRAMES // scenario.nodes)
        self._stride = max(SHORTEST_STRIDE, ceil(scenario.seconds / TICK_S / frames))
        self._unscored: list[Snapshot] = []
        buildings = world.channel.buildings.round().tolist()
        self.recording = Recording(
            scenario.drones, scenario.scored_from_s, world.flows, buildings, []
        )

    def observe(self, snapshot: Snapshot) -> None:
        if snapshot.tick % self._stride == 0:
            self._unscored.append(snapshot)

    def finish(self, scorer: Scorer, flows: list[Flow]) -> None:
        """Draw the rest of the flight, in which no packets were sent."""
        while self._unscored:
            self.catch_up(inf, scorer, flows)

    def catch_up(self, settled_until: float, scorer: Scorer, flows: list[Flow]) -> None:
        """Draw a snapshot only once the packets of its moment have been scored."""
        if not self._unscored or self._unscored[0].tick * TICK_S > settled_until:
            return
        snapshot = self._unscored.pop(0)
        tally, scorer.recent = scorer.recent, Tally()
        a, b = np.triu(snapshot.delivery >= 0.3).nonzero()
        self.recording.frames.append(
            ReplayFrame(
                round(snapshot.tick * TICK_S, 1),
                snapshot.states[:, :3].round().astype(int).tolist(),
                np.stack([a, b, snapshot.delivery[a, b] * 100], 1).astype(int).tolist(),
                [flow.path if flow.is_flowing and flow.path else [] for flow in flows],
                round(tally.delivered / tally.generated, 3) if tally.generated else None,
                round(tally.deliverable / tally.generated, 3) if tally.generated else None,
            )
        )
