"""The paper's own measures, and how two batches of flights on the same seeds compare."""

from statistics import fmean

from fanetd_sitl.reproduce.estimates import Estimate, Verdict, lead
from fanetd_sitl.reproduce.measures import Flights, Measure, bound, delivery
from fanetd_sitl.scoring.result import Result
from fanetd_sitl.scoring.scorer import LATE_S


def shortfall(result: Result) -> float:
    return bound(result) - delivery(result)


def latency(result: Result) -> float:
    """In ms. A flight that delivered nothing counts as the slowest that can be."""
    return result.latency_mean_ms or 1000 * LATE_S


def difference(measure: Measure, flights: Flights, others: Flights) -> Estimate:
    return lead(map(measure, flights), map(measure, others))


def percent_change(measure: Measure, flights: Flights, others: Flights) -> Estimate:
    """The difference, as a percentage of the others' mean."""
    found, scale = difference(measure, flights, others), fmean(map(measure, others)) / 100 or 1.0
    return Estimate(found.mean / scale, found.margin / scale)


def bears_out(found: Estimate, claimed: float) -> Verdict:
    """A claimed change holds if the interval excludes zero and reaches the paper's figure."""
    if claimed < 0:
        return bears_out(Estimate(-found.mean, found.margin), -claimed)
    return "does not hold" if found.mean + found.margin < claimed else found.is_above(0)
