"""Pools flights over seeds, with 95% confidence intervals."""

from math import exp, log, sqrt
from statistics import fmean, stdev

from msgspec import Struct
from scipy.special import stdtrit

from fanetd_sitl.scoring.result import LOSS_FLOOR, Result, avoidable_loss


class Summary(Struct):
    scenario: str
    router: str
    seeds: int
    avoidable_loss: float
    avoidable_loss_low: float | None
    avoidable_loss_high: float | None
    loss_ratio: float
    """Against the first router, on the same seeds."""
    loss_ratio_low: float | None
    loss_ratio_high: float | None
    pdr: float
    bound: float
    longest_outage_s: float
    control_air_ms_per_s: float
    late_flights: int


def pooled_loss(results: list[Result]) -> float:
    return avoidable_loss(sum(r.delivered for r in results), sum(r.deliverable for r in results))


def loss_ratio(results: list[Result], reference: list[Result]) -> float:
    return _ratio(pooled_loss(results), pooled_loss(reference))


def _ratio(loss: float, reference: float) -> float:
    return max(LOSS_FLOOR, loss) / max(LOSS_FLOOR, reference)


def _losses_without_each(results: list[Result]) -> list[float]:
    delivered, deliverable = sum(r.delivered for r in results), sum(r.deliverable for r in results)
    return [avoidable_loss(delivered - r.delivered, deliverable - r.deliverable) for r in results]


def _half_width(leave_one_out: list[float]) -> float:
    """The jackknife's standard error, times Student's t. Seeds are the unit, not packets."""
    n = len(leave_one_out)
    return float(stdtrit(n - 1, 0.975)) * stdev(leave_one_out) * (n - 1) / sqrt(n)


def _summarise_one(results: list[Result], reference: list[Result]) -> Summary:
    loss, ratio = pooled_loss(results), loss_ratio(results, reference)
    summary = Summary(
        results[0].scenario,
        results[0].router,
        len(results),
        *(loss, None, None, ratio, None, None),
        pdr=fmean(r.pdr for r in results),
        bound=fmean(r.bound for r in results),
        longest_outage_s=max(r.longest_outage_s for r in results),
        control_air_ms_per_s=fmean(r.control_air_ms_per_s for r in results),
        late_flights=sum(r.kept_real_time is False for r in results),
    )
    if len(results) > 1:
        own, theirs = _losses_without_each(results), _losses_without_each(reference)
        half = _half_width(own)
        summary.avoidable_loss_low = max(min(0.0, loss), loss - half)
        summary.avoidable_loss_high = min(1.0, loss + half)
        half = _half_width([log(each) for each in map(_ratio, own, theirs)])
        summary.loss_ratio_low, summary.loss_ratio_high = ratio * exp(-half), ratio * exp(half)
    return summary


def summarise(results: list[Result]) -> list[Summary]:
    """`results` are ordered by scenario, router and seed, and every router has every seed."""
    groups: dict[str, dict[str, list[Result]]] = {}
    for result in results:
        groups.setdefault(result.scenario, {}).setdefault(result.router, []).append(result)
    return [
        _summarise_one(flights, next(iter(by_router.values())))
        for by_router in groups.values()
        for flights in by_router.values()
    ]
