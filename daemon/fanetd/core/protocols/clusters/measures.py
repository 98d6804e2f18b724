"""The five factors of merit, and the hello interval. Numbers are the QSCR paper's equations."""

from collections.abc import Sequence
from math import exp
from statistics import fmean
from typing import NamedTuple

from fanetd.core.motion.state import Forecast, link_expiry, separation
from fanetd.core.protocols.clusters.settings import (
    LONGEST_HELLO_S,
    SHORTEST_HELLO_S,
    ClusterSettings,
)
from fanetd.core.protocols.common.surroundings import speed

STILL_M_S = 0.5
LONGEST_LINK_S = 60.0


class Factors(NamedTuple):
    """Each is 0 to 1, and more is better. Weights have the same five fields."""

    energy: float
    centrality: float
    degree: float
    similarity: float
    link_time: float

    def merit(self, weights: "Factors") -> float:
        """(25)"""
        return sum([factor * weight for factor, weight in zip(self, weights, strict=True)])


def similarity(a: Forecast | None, b: Forecast | None) -> float:
    """(3): the cosine between two velocities. Two still nodes agree; one unknown gives 0."""
    if not (a and b):
        return 0.0
    speed_a, speed_b = speed(a), speed(b)
    if min(speed_a, speed_b) < STILL_M_S:
        return float(max(speed_a, speed_b) < STILL_M_S)
    cosine = (a.vx * b.vx + a.vy * b.vy + a.vz * b.vz) / (speed_a * speed_b)
    return max(-1.0, min(1.0, cosine))


def link_time(a: Forecast | None, b: Forecast | None, reach: float | None, now: float) -> float:
    """(22), capped. A link that cannot be predicted is taken to last."""
    if not (a and b and reach):
        return LONGEST_LINK_S
    return min(LONGEST_LINK_S, link_expiry(a, b, reach, now))


def factors(
    battery: float,
    own: Forecast | None,
    others: Sequence[Forecast | None],
    reach: float | None,
    diagonal: float | None,
    fleet: int,
    now: float,
) -> Factors:
    """(10) to (24). A node with no position scores only on energy and degree."""
    degree = min(1.0, len(others) / max(1, fleet - 1))
    placed = [each for each in others if each]
    if not (own and placed):
        return Factors(battery, 0.0, degree, 0.0, 0.0)
    distances = [separation(own, each, now)[0] for each in placed]
    return Factors(
        battery,
        max(0.0, 1 - fmean(distances) / (diagonal or reach or max(distances))),
        degree,
        (fmean([similarity(own, each) for each in placed]) + 1) / 2,
        fmean([link_time(own, each, reach, now) for each in placed]) / LONGEST_LINK_S,
    )


def first_interval(leader_speed: float, settings: ClusterSettings) -> float:
    """(9)"""
    slowest, fastest = settings.speeds
    pace = (leader_speed - slowest) / (fastest - slowest) if fastest > slowest else 0.0
    return _clamp(settings.hello_s * exp(-max(0.0, min(1.0, pace))))


def next_interval(interval: float, similarity_change: float) -> float:
    """(8)"""
    return _clamp(interval * exp(similarity_change / interval))


def _clamp(interval: float) -> float:
    return max(SHORTEST_HELLO_S, min(LONGEST_HELLO_S, interval))
