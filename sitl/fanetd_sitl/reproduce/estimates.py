"""Means over seeds with 95% intervals, and what an interval says about a claim."""

from collections.abc import Iterable
from math import inf, sqrt
from statistics import fmean, stdev
from typing import Literal

from msgspec import Struct
from scipy.special import stdtrit

Verdict = Literal["holds", "does not hold", "unclear", "untested"]


class Estimate(Struct, frozen=True):
    mean: float
    margin: float

    def __format__(self, spec: str) -> str:
        mean = format(self.mean, spec)
        return f"{mean} ± {self.margin:{spec.lstrip('+')}}" if self.margin < inf else mean

    def is_above(self, threshold: float) -> Verdict:
        """Unclear if the interval holds the threshold."""
        if self.mean - self.margin > threshold:
            return "holds"
        return "does not hold" if self.mean + self.margin <= threshold else "unclear"

    def is_below(self, threshold: float) -> Verdict:
        return Estimate(-self.mean, self.margin).is_above(-threshold)


def estimate(values: Iterable[float]) -> Estimate:
    """By Student's t."""
    values = list(values)
    if (count := len(values)) < 2:
        return Estimate(fmean(values), inf)
    return Estimate(fmean(values), float(stdtrit(count - 1, 0.975)) * stdev(values) / sqrt(count))


def lead(ours: Iterable[float], theirs: Iterable[float]) -> Estimate:
    """The difference, seed by seed."""
    return estimate(one - other for one, other in zip(ours, theirs, strict=True))


def percent_more(ours: Iterable[float], theirs: Iterable[float]) -> Estimate:
    """Seed by seed, over the seeds that both have."""
    pairs = zip(ours, theirs, strict=False)
    return estimate(100 * (one / other - 1) if other else 0.0 for one, other in pairs)
