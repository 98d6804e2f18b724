"""The paper's equations, by their numbers, with the parameters that it leaves out."""

from math import exp
from random import Random

from fanetd.core.budget import unicast_airtime

LEARNING_RATE = 0.3
DISCOUNT = 0.7
# Every hop earns up to 1, so arriving must earn more than 1 / (1 - DISCOUNT), or detours would pay.
MOST_REWARD, LEAST_REWARD = 5.0, -5.0
BINS = 20
RANGES_BINNED = 6
FIRST_EPSILON, EPSILON_DECAY, LAST_EPSILON = 0.9, 0.999, 0.05
TEMPERATURE = 0.1

TYPICAL_PACKET_BYTES = 256
ACCESS_S = 200e-6  # the pause and the mean backoff of 802.11g
LIGHT_M_S = 299_792_458.0


def _share(value: float) -> float:
    return max(0.0, min(1.0, value))


def distance_bin(distance_m: float, range_m: float) -> int:
    """The state of (2)."""
    return min(BINS - 1, int(BINS * distance_m / (RANGES_BINNED * range_m)))


def hop_delay(queued_packets: float, distance_m: float) -> float:
    """(5), in seconds, for a hop that has not been timed."""
    one_packet = ACCESS_S + unicast_airtime(TYPICAL_PACKET_BYTES, 1)
    return (queued_packets + 1) * one_packet + distance_m / LIGHT_M_S


def link_quality(
    distance_share: float, relative_speed: float, loss: float, signal_dbm: float | None
) -> float:
    """(6), from 0 to 1. Without a signal, the other three weights are scaled up."""
    quality = 0.3 * _share(1 - distance_share) + 0.2 * exp(-relative_speed / 10)
    quality += 0.3 * _share(1 - loss)
    return quality / 0.8 if signal_dbm is None else quality + 0.2 * _share(1 + signal_dbm / 100)


def reward(delay_s: float, battery: float, quality: float) -> float:
    """(7) for a hop that neither arrives nor fails, with the energy used of (4)."""
    return (exp(-delay_s) + exp(-(1 - battery)) + quality) / 3


def relay_score(q: float, nearness: float, quality: float) -> float:
    """(8). Q is scaled to between 0 and 1, since a negative one would favour the worst link."""
    return _share((q - LEAST_REWARD) / (MOST_REWARD - LEAST_REWARD)) * _share(nearness) * quality


def select(scores: list[float], epsilon: float, rng: Random) -> int:
    """The place of the chosen score: by (10) while epsilon is high, and then by (9)."""
    places, best = range(len(scores)), max(scores)
    if epsilon <= LAST_EPSILON:
        return rng.choices(places, [exp((score - best) / TEMPERATURE) for score in scores])[0]
    return rng.choice(places) if rng.random() < epsilon else scores.index(best)
