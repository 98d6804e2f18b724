"""ICRA (Guo et al., 2023), QSCR's predecessor: four factors; only new weights elect anew."""

from itertools import product
from math import tanh
from statistics import fmean

from fanetd.core.protocols.clusters.learning import Reports, WeightLearner, entropy
from fanetd.core.protocols.clusters.measures import Factors
from fanetd.core.protocols.clusters.reports import WEIGHT_STEPS, Report
from fanetd.core.protocols.clusters.weighted import Weighted

STABLE_BELOW_CHANGES = 2
LEARNING_RATE = 0.8


def _grid() -> tuple[Factors, ...]:
    """Every way to share the weight among four factors in twentieths, the equal one first."""
    shares = [
        (energy, 0, degree, similarity, rest)
        for energy, degree, similarity in product(range(WEIGHT_STEPS + 1), repeat=3)
        if (rest := WEIGHT_STEPS - energy - degree - similarity) >= 0
    ]
    return tuple(Factors(*[each / WEIGHT_STEPS for each in one]) for one in sorted(shares, key=max))


def node_reward(report: Report) -> float:
    stability = 1 if report.role_changes < STABLE_BELOW_CHANGES else -1
    thrift = 1 - 2 * (1 - report.factors.energy)
    return tanh(1.5 * (stability + thrift) / 2)


class IcraLearner(WeightLearner):
    name, topic = "icra", 4
    actions = _grid()
    exploration = 0.0

    def state(self, reports: Reports) -> str:
        """The entropy of each factor across the fleet, in tenths."""
        energy, _, *others = zip(*[report.factors for report in reports.values()], strict=True)
        return " ".join(str(round(10 * entropy(values))) for values in (energy, *others))

    def reward(self, reports: Reports, now: float) -> float:
        return fmean(map(node_reward, reports.values()))

    def rates(self, reports: Reports) -> tuple[float, float]:
        return LEARNING_RATE, 0.0


class Icra(Weighted):
    name = "icra"
    controller = IcraLearner
    rotates = False
