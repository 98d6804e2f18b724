"""A drone's side of learned weights: it elects by the last that it heard, and reports back."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, ClassVar

from fanetd.core.protocols.clusters import measures
from fanetd.core.protocols.clusters.learning import WeightLearner
from fanetd.core.protocols.clusters.measures import Factors
from fanetd.core.protocols.clusters.protocol import Clustered
from fanetd.core.protocols.clusters.reports import Report, unpack_weights

if TYPE_CHECKING:
    from fanetd.core.node import Node

SITTING_BONUS = 0.05
REPORT_AFTER_EPOCHS = (0.7, 0.85)
LATE_AFTER_EPOCHS = 1.25
UNHEARD_AFTER_EPOCHS = 3.5


class Weighted(Clustered):
    controller: ClassVar[type[WeightLearner]]
    rotates: ClassVar[bool]
    """Whether there is an election each epoch, or only when the weights change."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        fixed = self.settings.fixed_weights
        self.weights = Factors(*fixed) if fixed else self.controller.actions[0]
        self._epoch = self._changes_before = 0
        self._ordered_at, self._report_at = -inf, inf
        if not fixed:
            node.tree.join(self.controller.topic, self.on_order)

    def factors(self, now: float) -> Factors:
        node, settings = self.node, self.settings
        return measures.factors(
            node.vitals.battery,
            node.links.own_motion,
            [each.link.motion for each in self.neighbours.values()],
            self.neighbours.reach,
            settings.diagonal_m,
            settings.fleet or 1 + len(self.locations.known(now).keys() | self.neighbours.keys()),
            now,
        )

    def own_merit(self, now: float) -> float:
        return self.factors(now).merit(self.weights) + SITTING_BONUS * self.election.leads

    def on_order(self, payload: bytes, now: float) -> None:
        self._epoch, weights = unpack_weights(payload)
        if self.rotates or weights != self.weights:
            self.election.call(now)
        self.weights, self._ordered_at, self._changes_before = weights, now, self.role_changes
        if not self.node.settings.ground:
            share = self.node.rng.uniform(*REPORT_AFTER_EPOCHS)
            self._report_at = now + share * self.settings.epoch_s
        self.plan()

    def next_duty(self) -> float:
        return min(self._report_at, self._rotate_at())

    def on_duty(self, now: float) -> None:
        if now >= self._report_at:
            self._report_at = inf
            self.node.tree.report(self.controller.topic, self._report(now).pack(now), now)
        if now >= self._rotate_at():
            self.election.call(now)

    def describe(self, now: float) -> dict[str, str]:
        listed = ", ".join(
            f"{name.replace('_', ' ')} {each:g}" for name, each in self.weights._asdict().items()
        )
        source = "fixed" if self.settings.fixed_weights else "the first"
        if self._ordered_at > -inf:
            source = f"from the controller, {now - self._ordered_at:.0f} s ago"
        return super().describe(now) | {"Weights": f"{listed} ({source})"}

    def warnings(self, now: float) -> list[str]:
        is_heard = now - self._ordered_at < UNHEARD_AFTER_EPOCHS * self.settings.epoch_s
        if is_heard or self.settings.fixed_weights:
            return super().warnings(now)
        return [*super().warnings(now), "no controller is heard, so the weights stay as they are"]

    def _rotate_at(self) -> float:
        """The controller's order calls the election. Without one, the drones call it themselves."""
        opened_at, epoch_s = self.election.opened_at, self.settings.epoch_s
        if not self.rotates or (since := max(opened_at, self.began_at)) == -inf:
            return inf
        is_ordered = self._ordered_at > since - epoch_s / 2
        return since + epoch_s * (LATE_AFTER_EPOCHS if is_ordered else 1)

    def _report(self, now: float) -> Report:
        own, leader = self.node.links.own_motion, self.leader
        return Report(
            self._epoch,
            self.factors(now),
            (measures.similarity(own, leader.link.motion if leader else None) + 1) / 2,
            self.election.leader,
            self.role_changes - self._changes_before,
            self.neighbours.reach,
            own,
        )
