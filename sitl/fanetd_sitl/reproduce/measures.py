"""What the papers measure of a flight. Shares are in percent."""

from collections.abc import Callable, Sequence

from fanetd_sitl.reproduce.estimates import Estimate, estimate
from fanetd_sitl.scoring.result import Result

Measure = Callable[[Result], float]
Flights = Sequence[Result]
"""One for each seed."""


def delivery(result: Result) -> float:
    return 100 * result.pdr


def bound(result: Result) -> float:
    return 100 * result.bound


def hops(result: Result) -> float:
    return result.mean_hops or 0.0


def breakage(result: Result) -> float:
    return 100 * result.link_breakage


def joules_per_delivery(result: Result) -> float:
    return result.radio_energy_j / max(1, result.delivered)


def airtime(result: Result) -> float:
    return result.control_air_ms_per_s


def mean(measure: Measure, flights: Flights) -> Estimate:
    return estimate(map(measure, flights))
