"""Tells the radio environment from how signal strength varies with distance."""

from collections import deque
from math import inf

import numpy as np

from fanetd.core.model import Model, ModelKind, Rows
from fanetd.core.protocols.parrot.settings import ENVIRONMENTS, Environment

ENVIRONMENT = ModelKind(
    "environment",
    tuple(
        f"{quantity}_{statistic}"
        for quantity in ("signal", "distance")
        for statistic in ("max", "min", "mean", "deviation")
    ),
    len(ENVIRONMENTS),
)
# Features are (dBm or metres - centre) / span, which brings them to about [-1, 1].
_CENTRES = np.array([-65, -65, -65, 0, 250, 250, 250, 0])
_SPANS = np.array([20, 20, 20, 10, 250, 250, 250, 125])

WINDOW, FEWEST_SAMPLES = 100, 30
READ_EVERY_S = 0.2  # as often as the driver is asked
STALE_AFTER_S = 1.0
LONGEST_BACKOFF = 32


class SignalWindow:
    """The latest pairs of signal and distance, over all neighbours."""

    def __init__(self) -> None:
        self._pairs: deque[tuple[float, float]] = deque(maxlen=WINDOW)

    def add(self, signal_dbm: float, distance_m: float) -> None:
        self._pairs.append((round(signal_dbm), distance_m))  # drivers report whole decibels

    def features(self) -> Rows | None:
        """One row, once there are enough pairs."""
        if len(self._pairs) < FEWEST_SAMPLES:
            return None
        pairs = np.array(self._pairs)
        table = np.array([pairs.max(0), pairs.min(0), pairs.mean(0), pairs.std(0, ddof=1)])
        row: Rows = ((table.T.reshape(1, -1) - _CENTRES) / _SPANS).astype(np.float32)
        return row


class Classifier:
    """Asks the model ever less often while its answer stays the same."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.window = SignalWindow()
        self.has_answered = False
        self._backoff = self._countdown = 1
        self._read_at: dict[int, float] = {}

    def wants_reading(self, neighbour: int, now: float) -> bool:
        """The driver's figure is polled, so it repeats between polls and is old after a silence."""
        since = now - self._read_at.get(neighbour, -inf)
        if since >= READ_EVERY_S:
            self._read_at[neighbour] = now
        return READ_EVERY_S <= since < STALE_AFTER_S

    def tick(self, model: Model | None, now: float) -> None:
        self._read_at = {a: at for a, at in self._read_at.items() if now - at < STALE_AFTER_S}
        self._countdown -= 1
        if self._countdown > 0 or model is None or (features := self.window.features()) is None:
            return
        scores = model.run(features)[0]
        if scores.max() == scores.min():  # a model that fails gives zeros
            return
        found = ENVIRONMENTS[int(scores.argmax())]
        is_confirmed = found == self.environment
        self._backoff = min(LONGEST_BACKOFF, 2 * self._backoff) if is_confirmed else 1
        self._countdown, self.environment, self.has_answered = self._backoff, found, True
