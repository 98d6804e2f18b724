"""What Q-Proposed keeps about one neighbour."""

from fanetd.core.motion.state import Forecast
from fanetd.core.protocols.geographic.q_proposed.kalman import Track

HELLOS_REMEMBERED = 10


class Neighbour:
    def __init__(self) -> None:
        self.track: Track | None = None
        self.offers: dict[int, int] = {}
        """Its best Q for each destination to which it is no dead end, as sent."""
        self.loss = 0.0
        """The share of our hellos that it says it misses."""
        self.is_fresh = False
        """Whether its last hello has yet to be learned from."""
        self.distance_share = self.quality = 0.0
        self._heard: list[bool] = []
        self._number = 0

    @property
    def reception(self) -> float:
        return sum(self._heard) / len(self._heard)

    def hear(self, number: int, motion: Forecast | None, now: float) -> None:
        missed = (number - self._number - 1) % 256 if self._heard else 0
        self._heard = [*self._heard, *[False] * missed, True][-HELLOS_REMEMBERED:]
        self._number, self.is_fresh = number, True
        if motion is None:
            self.track = None
        elif self.track:
            self.track.correct(motion.position_at(now), now)
        else:
            self.track = Track(motion.position_at(now), now)
