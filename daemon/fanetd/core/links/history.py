"""What a link has lately done, unfiltered by any belief. The learned policies read it."""

from math import exp

RETURNS_REMEMBERED_S = 20.0
BEACONS_REMEMBERED = 32
_ALL = (1 << BEACONS_REMEMBERED) - 1
# The weight of each new reading. Drivers are read five times a second.
QUICK, SLOW = 0.35, 0.07


class History:
    def __init__(self) -> None:
        self.up_since = 0.0
        """When it appeared, or last came back after seeming cut."""
        self.returns = 0.0
        """How often it had lately done so, by then."""
        self.signal_dbm: float | None = None
        self.signal_trend_db = 0.0
        self.retries = 0.0
        """Per packet. It fades to 0 while the link carries nothing."""
        self._heard = 0  # a bit per beacon, the newest lowest

    def hear(self, missed_before: int) -> None:
        self._heard = (self._heard << (missed_before + 1) | 1) & _ALL

    def come_back(self, now: float) -> None:
        self.returns = 1 + self.returns * exp(min(0, self.up_since - now) / RETURNS_REMEMBERED_S)
        self.up_since = now

    def forget_beacons(self) -> None:
        self._heard = 0

    def shares_heard(self, missed_since: int) -> tuple[float, float, float]:
        """Of the last 4, 12 and 32 beacons, or as many as there have been."""
        heard = self._heard << missed_since
        sent = heard.bit_length() or 1
        return (
            (heard & 0xF).bit_count() / min(sent, 4),
            (heard & 0xFFF).bit_count() / min(sent, 12),
            (heard & _ALL).bit_count() / min(sent, BEACONS_REMEMBERED),
        )

    def count(self, signal_dbm: float | None, sent: int, retries: int) -> None:
        if signal_dbm is not None:
            before = signal_dbm if self.signal_dbm is None else self.signal_dbm
            self.signal_dbm = before + QUICK * (signal_dbm - before)
            self.signal_trend_db += self.signal_dbm - before - SLOW * self.signal_trend_db
        if sent > 0 and retries >= 0:
            self.retries += QUICK * (retries / sent - self.retries)
        else:
            self.retries *= 1 - SLOW
