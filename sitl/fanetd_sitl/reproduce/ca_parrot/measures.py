"""What is measured of a batch of flights, and how two batches on the same seeds compare."""

from collections.abc import Callable, Sequence
from statistics import fmean

from fanetd_sitl.reproduce.estimates import Estimate, Verdict, estimate
from fanetd_sitl.reproduce.study import FIRST_SEED
from fanetd_sitl.scoring.result import Result
from fanetd_sitl.scoring.scorer import LATE_S

Measure = Callable[[Result], float]
Flights = Sequence[Result]


def seeds(count: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + count)


def delivery(result: Result) -> float:
    return 100 * result.pdr


def bound(result: Result) -> float:
    return 100 * result.bound


def shortfall(result: Result) -> float:
    return bound(result) - delivery(result)


def latency(result: Result) -> float:
    """In ms. A flight that delivered nothing counts as the slowest that can be."""
    return result.latency_mean_ms or 1000 * LATE_S


def hops(result: Result) -> float:
    return result.mean_hops or 0.0


def airtime(result: Result) -> float:
    return result.control_air_ms_per_s


def mean(measure: Measure, flights: Flights) -> Estimate:
    return estimate(map(measure, flights))


def difference(measure: Measure, flights: Flights, others: Flights) -> Estimate:
    return estimate(measure(a) - measure(b) for a, b in zip(flights, others, strict=True))


def percent_change(measure: Measure, flights: Flights, others: Flights) -> Estimate:
    """The difference, as a percentage of the others' mean."""
    found, scale = difference(measure, flights, others), fmean(map(measure, others)) / 100 or 1.0
    return Estimate(found.mean / scale, found.margin / scale)


def bears_out(found: Estimate, claimed: float) -> Verdict:
    """A claimed change holds if the interval excludes zero and reaches the paper's figure."""
    if claimed < 0:
        return bears_out(Estimate(-found.mean, found.margin), -claimed)
    return "does not hold" if found.mean + found.margin < claimed else found.is_above(0)
