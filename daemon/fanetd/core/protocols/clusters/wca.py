"""WCA (Chatterjee, Das and Turgut, 2002): fixed weights, and elections only on demand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fanetd.core.motion.state import separation
from fanetd.core.protocols.clusters.protocol import Clustered
from fanetd.core.protocols.common.surroundings import speed

if TYPE_CHECKING:
    from fanetd.core.node import Node

IDEAL_DEGREE = 5


def weight(distances: Sequence[float], mean_speed: float, share_led: float) -> float:
    """The lowest leads. Distances are in ranges, and the speed is a share of the top speed."""
    misfit = abs(len(distances) - IDEAL_DEGREE)
    return 0.7 * misfit + 0.2 * sum(distances) + 0.05 * mean_speed + 0.05 * share_led


class Wca(Clustered):
    name = "wca"
    elects_on_demand = True

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._noted_at: float | None = None
        self._flown_s = self._flown_m = self._led_s = 0.0

    def before_hello(self, now: float) -> None:
        elapsed = 0.0 if self._noted_at is None else now - self._noted_at
        self._noted_at = now
        self._flown_s += elapsed
        self._flown_m += elapsed * speed(self.node.links.own_motion)
        self._led_s += elapsed * self.election.leads

    def own_merit(self, now: float) -> float:
        own, reach = self.node.links.own_motion, self.neighbours.reach
        distances = [
            separation(own, motion, now)[0] / reach if own and motion and reach else 1.0
            for motion in [each.link.motion for each in self.neighbours.values()]
        ]
        flown_s, top_speed = max(1.0, self._flown_s), max(1.0, self.settings.speeds[1])
        return -weight(distances, self._flown_m / flown_s / top_speed, self._led_s / flown_s)
