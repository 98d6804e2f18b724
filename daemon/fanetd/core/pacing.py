"""When a node sends its hellos, and the shorter beacons that fill the gaps between them."""

from math import inf
from random import Random

from fanetd.core.budget import AirtimeBudget, broadcast_airtime

JITTER = 0.1
SHORTEST_INTERVAL_S, LONGEST_INTERVAL_S = 0.03, 10.0
EARLY_HELLO_GAP_S = 0.015
BEACON_AIRTIME = broadcast_airtime(36)


class Pacer:
    def __init__(self, budget: AirtimeBudget, rng: Random, now: float) -> None:
        self.hello_at = now + rng.uniform(0, 0.05)
        self.beacon_at = inf
        self.hello_airtime = broadcast_airtime(100)
        self._budget = budget
        self._rng = rng
        self._last_hello_at = -inf
        self._interval = 0.0

    def earliest_hello(self, now: float) -> float:
        """When the airtime budget next allows an early hello."""
        gap = EARLY_HELLO_GAP_S
        if (level := self._budget.level(now)) < 0:
            gap += self.hello_airtime / self._budget.share * -level * 1.5
        return max(now, self._last_hello_at + gap)

    def after_hello(self, hello_wish: float, beacon_wish: float, now: float) -> float:
        """Plan up to the next hello, and return the time to the next frame of either kind."""
        affordable = self._budget.affordable_rate(now)
        period = max(hello_wish, self.hello_airtime / affordable, SHORTEST_INTERVAL_S)
        period = min(period, LONGEST_INTERVAL_S) * (1 + JITTER * (2 * self._rng.random() - 1))
        spare_beacons = (affordable * period - self.hello_airtime) / BEACON_AIRTIME
        wished_frames = period / max(beacon_wish, SHORTEST_INTERVAL_S)
        # Equal gaps let a neighbour count what it misses.
        self._interval = period / max(1, round(min(wished_frames, 1 + spare_beacons)))
        self._last_hello_at, self.hello_at = now, now + period
        return self.after_beacon(now)

    def after_beacon(self, now: float) -> float:
        fits = now + 1.5 * self._interval < self.hello_at
        self.beacon_at = now + self._interval if fits else inf
        return self._interval
