"""Learns how the delivery of hellos falls with distance, pooled over all links.

With u = distance / reach, the curve is `(top - sag * u²) * Phi((1 - u) / softness)`. One family
covers a hard edge (softness near 0), fading (0.27 matches Nakagami m = 2 within two points) and
collisions, which hit long links most (sag).

A hello is a sample only if the one before or after it was heard, or if it came from beyond the
furthest ever heard. A link that a building cuts then adds one miss, not hundreds, so the curve
describes open air.
"""

from math import erfc, exp, sqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

BINS_PER_E = 64
BINS = 768  # to 160 km
SAMPLES_PER_BIN = 60
HALF_LIFE_S = 180.0
FEWEST_SAMPLES = 5
ASSUMED_SOFTNESS = 0.1
MIN_CHANCE = 1e-4
SQRT_HALF = sqrt(0.5)

# The hypotheses. Reach and distance are counted in bins from where the hellos heard thin out.
_REACHES = np.arange(-48, 29)
_DISTANCES = np.arange(-112, 33)
_CEILINGS = (0.997, 0.0), (0.99, 0.03), (0.98, 0.12), (0.92, 0.2)
# Only with a hard edge can heavy collisions be told from fading.
_CROWDED = (0.995, 0.2), (0.995, 0.33), (0.995, 0.48), (0.995, 0.64), (0.95, 0.8)
_SOFTNESS, _TOP, _SAG = np.array(
    [
        (softness, top, sag)
        for softness in (0.006, 0.03, 0.08, 0.15, 0.22, 0.28, 0.36, 0.46)
        for top, sag in _CEILINGS + (_CROWDED if softness < 0.01 else ())
    ]
).T
_IS_HARD = _SOFTNESS < 0.07
_LOG_PRIOR = 1.5 * (_SOFTNESS < 0.01) - 6 * np.minimum(_SAG, 0.2) - np.abs(_REACHES[:, None]) / 16
# Neighbouring samples share a hello, and samples of one link share its quirks.
_EVIDENCE_PER_SAMPLE = 0.5


def _exactly_summable(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """On a binary grid, so that a product is the same in whatever order BLAS adds it up."""
    return np.rint(values * 4096, dtype=np.float64) / 4096


def _log_likelihoods() -> NDArray[np.float64]:
    """Per offset of distance from reach and per shape: the log chance of a hit, of a miss."""
    offsets = np.arange(_DISTANCES[0] - _REACHES[-1], _DISTANCES[-1] - _REACHES[0] + 1)
    relative = np.exp(offsets / BINS_PER_E)[:, None]
    edge = np.vectorize(erfc)((relative - 1) / _SOFTNESS * SQRT_HALF) / 2
    chance = np.maximum((_TOP - _SAG * np.minimum(relative, 1) ** 2) * edge, 0.002)
    logs = np.stack([np.log(chance), np.log1p(-chance)], 1)
    return _exactly_summable(logs.reshape(-1, len(_SOFTNESS)))


_KERNEL = _log_likelihoods()
_PADDING = len(_REACHES) - 1


class DeliveryCurve:
    def __init__(self, assumed_range: float | None) -> None:
        self.known = self._assumed = assumed_range is not None
        self.reach = assumed_range or 0.0
        self.reach_error = 0.0
        self.softness = ASSUMED_SOFTNESS
        self.top = 0.98
        self.sag = 0.0
        self.has_hard_edge = False
        self.furthest = 0.0
        self._outflown = False
        self._counts = np.zeros((2, BINS - _DISTANCES[0] + _DISTANCES[-1]), np.float32)
        self._samples: list[tuple[float, int, int]] = []
        self._first_bin = -int(_DISTANCES[0])
        self._fits = 0
        self._fitted_at = 0.0

    def chance(self, distance: float) -> float:
        """The chance that one broadcast crosses this distance in open air."""
        relative = distance / self.reach
        top = self.top - self.sag * (relative * relative if relative < 1 else 1)
        return top * erfc((relative - 1) / self.softness * SQRT_HALF) / 2 + MIN_CHANCE

    def sample(self, distance: float, hits: int, misses: int) -> None:
        if not self._assumed:
            self._samples.append((distance, hits, misses))
        if hits and distance > self.furthest:
            self.furthest = distance
            self._outflown = distance > self.reach * (1 + 3 * self.softness)

    def refit(self, now: float) -> None:
        """Fit again if it is worth it: often at first, and whenever the curve is outflown."""
        wait = 0.5 if self._outflown else min(20.0, 0.8 * self._fits)
        if len(self._samples) < FEWEST_SAMPLES or now - self._fitted_at < wait:
            return
        if self._fits:
            self._counts *= 0.5 ** (min(now - self._fitted_at, 60.0) / HALF_LIFE_S)
        distances, *outcomes = np.array(self._samples).T
        bins = np.minimum(np.log(distances) * BINS_PER_E + 0.5, BINS - 1).astype(int)
        for counts, outcome in zip(self._counts, outcomes, strict=True):
            counts += np.bincount(bins + self._first_bin, outcome, len(counts))
        self._samples.clear()
        self._counts.clip(0, out=self._counts)
        # A hovering pair must not outvote every other distance.
        self._counts *= SAMPLES_PER_BIN / np.maximum(self._counts.sum(0), SAMPLES_PER_BIN)
        self._fitted_at = now
        self._fits += 1
        # One node with a wild position must not move the search off the bulk of the samples.
        heard = self._counts[0].cumsum()
        if heard[-1]:
            self._fit(int(heard.searchsorted(heard[-1] * 0.97)))

    def _fit(self, anchor: int) -> None:
        # Sliding the counts past fixed kernels tries every reach with one product.
        padded = np.zeros((len(_DISTANCES) + 2 * _PADDING, 2))
        padded[_PADDING:-_PADDING] = _exactly_summable(self._counts[:, anchor + _DISTANCES].T)
        evidence = sliding_window_view(padded.ravel(), len(_KERNEL))[::2].copy() @ _KERNEL
        belief = evidence * _EVIDENCE_PER_SAMPLE + _LOG_PRIOR
        belief = np.exp(belief - belief.max())
        # An average of hard and soft curves would describe neither.
        self.has_hard_edge = bool(belief[:, _IS_HARD].sum() > belief.sum() / 2)
        belief *= self.has_hard_edge == _IS_HARD
        belief /= belief.sum()
        of_reach, of_shape = belief.sum(1), belief.sum(0)
        mean = float(of_reach @ _REACHES)
        self.reach = exp((anchor - self._first_bin + mean) / BINS_PER_E)
        self.reach_error = self.reach * sqrt(of_reach @ (_REACHES - mean) ** 2) / BINS_PER_E
        self.softness = float(of_shape @ _SOFTNESS)
        self.top = float(of_shape @ _TOP)
        self.sag = float(of_shape @ _SAG)
        self.furthest = min(self.furthest, 1.01 * self.reach * (1 + 3 * self.softness))
        self._outflown = False
        self.known = True
