"""QSCR (Hosseinzadeh et al., 2024). Its learning is a reconstruction: see docs/papers/qscr.md."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import combinations
from math import log
from statistics import fmean
from typing import TYPE_CHECKING

from fanetd.core.motion.state import separation
from fanetd.core.protocols.clusters import measures
from fanetd.core.protocols.clusters.learning import BINS, Reports, WeightLearner, entropy
from fanetd.core.protocols.clusters.measures import Factors
from fanetd.core.protocols.clusters.weighted import Weighted
from fanetd.core.protocols.common.surroundings import speed

if TYPE_CHECKING:
    from fanetd.core.node import Node

ISOLATED_MEMBERS = 2
LEARNING_RATES = (0.1, 0.8)
LARGEST_DISCOUNT = 0.9


def _favouring(count: int, weight: float) -> Iterable[Factors]:
    for favoured in combinations(range(5), count):
        yield Factors(*[weight if place in favoured else 0.1 for place in range(5)])


def count_clusters(leaders: Mapping[int, int | None]) -> tuple[int, int]:
    """From each node's leader: the clusters with at most two members, and all of them."""
    members = Counter(leader for node, leader in leaders.items() if leader != node)
    sizes = [members[node] for node, leader in leaders.items() if leader == node]
    return sum(size <= ISOLATED_MEMBERS for size in sizes), len(sizes)


def energy_balance(reports: Reports) -> float:
    """Where the leaders' mean energy lies between the lowest and the highest."""
    energies = {node: report.factors.energy for node, report in reports.items()}
    leading = [energies[node] for node, report in reports.items() if report.leader == node]
    lowest, highest = min(energies.values()), max(energies.values())
    return (fmean(leading or [lowest]) - lowest) / (highest - lowest) if highest > lowest else 1.0


def connectedness(reports: Reports) -> float:
    isolated, clusters = count_clusters({node: each.leader for node, each in reports.items()})
    return 1 - isolated / clusters if clusters else 0.0


def spread(reports: Reports, now: float) -> float:
    """How far each leader is from the nearest other, up to two ranges."""
    leaders = {
        node: (report.motion, report.reach_m)
        for node, report in reports.items()
        if report.leader == node and report.motion and report.reach_m
    }
    if len(leaders) < 2:
        return 1.0
    shares = []
    for node, (own, reach) in leaders.items():
        others = [motion for other, (motion, _) in leaders.items() if other != node]
        shares.append(min(1.0, min(separation(own, each, now)[0] for each in others) / (2 * reach)))
    return fmean(shares)


class QscrLearner(WeightLearner):
    name, topic = "qscr", 1
    actions = (*_favouring(5, 0.2), *_favouring(1, 0.6), *_favouring(2, 0.35))
    exploration = 0.1

    def state(self, reports: Reports) -> str:
        """For each factor, whether the fleet differs much in it."""
        columns = zip(*[report.factors for report in reports.values()], strict=True)
        return "".join(str(int(entropy(values) / log(BINS) >= 0.5)) for values in columns)

    def reward(self, reports: Reports, now: float) -> float:
        return (energy_balance(reports) + connectedness(reports) + spread(reports, now)) / 3

    def rates(self, reports: Reports) -> tuple[float, float]:
        """Unstable clusters learn faster, and those that fly together look further ahead."""
        changed = fmean([report.role_changes > 0 for report in reports.values()])
        members = [each for node, each in reports.items() if each.leader not in (None, node)]
        together = fmean([each.leader_similarity for each in members] or [0.0])
        return max(LEARNING_RATES[0], min(LEARNING_RATES[1], changed)), LARGEST_DISCOUNT * together


class Qscr(Weighted):
    name = "qscr"
    controller = QscrLearner
    rotates = True

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._has_led = False
        self._similarity: float | None = None

    def before_hello(self, now: float) -> None:
        """A leader sets its cluster's hello interval, and its members adopt it."""
        own, had_led = self.node.links.own_motion, self._has_led
        self._has_led = self.election.leads
        if self.leader:
            self.interval_s = self.leader.advert.interval_s
        elif self._has_led and not had_led:
            self.interval_s = measures.first_interval(speed(own), self.settings)
            self._similarity = None
        if self._has_led and (members := self.members()):
            similarity = fmean([measures.similarity(own, each.link.motion) for each in members])
            change = 0.0 if self._similarity is None else similarity - self._similarity
            self.interval_s = measures.next_interval(self.interval_s, change)
            self._similarity = similarity
