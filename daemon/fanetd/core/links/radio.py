"""What a node has learned about its radio and surroundings, pooled over all links."""

from bisect import bisect
from collections.abc import Callable
from itertools import accumulate
from math import exp

from fanetd.core.links.curve import DeliveryCurve

ATTEMPTS = 7  # Wi-Fi's usual limit. Probes correct for a radio that tries less often.

PRIOR_CUTS_PER_S = 0.003
PRIOR_EXPOSURE_S = 40.0
CUT_MEMORY_S = 400.0  # of link time

PROBE_MEMORY = 0.98
PROBE_FLUKE = 0.03
SAMPLES_WORTH_SHARING = 4
OPINIONS_REMEMBERED = 12
SWARM_TRUST = 0.75
NO_OPINION = 255
FAINTEST_CREEP_DB = 0.001


def after_retries(chance: float) -> float:
    """The chance that a unicast arrives, given the chance of each attempt."""
    return 1 - (1 - chance) ** ATTEMPTS


class Handicap:
    """How much worse unicast data fares than hellos: a belief over a few possible values."""

    def __init__(self, ratio: float, steps: int) -> None:
        """The values are the powers of `ratio`, from 1, the likeliest, to the worst."""
        self._values = values = [ratio**step for step in range(steps)]
        self._prior = [float(len(values))] + [1.0] * (len(values) - 1)
        self._evidence = [1.0] * len(values)
        self.own_step = 0
        self.value = values[0]
        self.samples = 0
        self._swarm_step = 0.0
        self._swarm_weight = 0.0

    def sample(self, round_trip_chance: Callable[[float], float], answered: bool) -> None:
        likelihoods = [round_trip_chance(value) for value in self._values]
        evidence = [
            old**PROBE_MEMORY * (PROBE_FLUKE + (chance if answered else 1 - chance))
            for old, chance in zip(self._evidence, likelihoods, strict=True)
        ]
        best = max(evidence)
        self._evidence = [each / best for each in evidence]
        self.samples += 1
        weights = [a * b for a, b in zip(self._prior, self._evidence, strict=True)]
        self.own_step = bisect(list(accumulate(weights)), sum(weights) / 2)
        self._blend()

    @property
    def shared_step(self) -> int:
        """What to tell neighbours: only what our own probes showed, so that nothing echoes."""
        return self.own_step if self.samples >= SAMPLES_WORTH_SHARING else NO_OPINION

    def hear_opinion(self, step: int) -> None:
        """Probes are dear, so neighbours pool what they learn from them."""
        if step < len(self._values):
            self._swarm_weight = min(OPINIONS_REMEMBERED, self._swarm_weight + 1)
            self._swarm_step += (step - self._swarm_step) / self._swarm_weight
            self._blend()

    def _blend(self) -> None:
        trust = SWARM_TRUST * self._swarm_weight / OPINIONS_REMEMBERED
        step = self.own_step + (self._swarm_step - self.own_step) * trust
        self.value = self._values[1] ** step


class RadioModel:
    def __init__(self, assumed_range: float | None) -> None:
        self.curve = DeliveryCurve(assumed_range)
        # Data behaves as a hello would at `stretch` times the distance or, on a link with no
        # known length, with its odds divided by `penalty`.
        self.stretch = Handicap(1.05, 22)
        self.penalty = Handicap(1.6, 14)
        self.cuts_per_s = PRIOR_CUTS_PER_S
        self.exposure_s = 0.0
        self.faintest_dbm = -70.0
        """The weakest signal lately heard, which stands in for the radio's sensitivity."""
        self._cuts = 0.0
        self._remembered_s = 0.0

    def count_cut(self) -> None:
        """A link fell silent although nothing predicted it."""
        self._cuts += 1

    def hear_signal(self, dbm: float | None) -> None:
        if dbm is not None:
            self.faintest_dbm = min(dbm, self.faintest_dbm + FAINTEST_CREEP_DB)

    def refit(self, now: float) -> None:
        self.curve.refit(now)
        keep = exp(-self.exposure_s / CUT_MEMORY_S)
        self._cuts *= keep
        self._remembered_s = self._remembered_s * keep + self.exposure_s
        self.exposure_s = 0.0
        self.cuts_per_s = (self._cuts + PRIOR_CUTS_PER_S * PRIOR_EXPOSURE_S) / (
            self._remembered_s + PRIOR_EXPOSURE_S
        )
