"""A node's place in one plan: whom it hears, whether the ring is whole, and where the others are.

Each beat says how many links in a row are known to work, and its receiver adds one. The count
reaches the number of members only if every link works. A node that stops hearing counts from zero,
and that news runs round the ring at once, so falling back needs neither mesh nor ground.
"""

from math import inf

from fanetd.core.ring.messages import POSITION_LIFE_S, Beat, Plan, Position
from fanetd.core.wire.sections import BadFrame

BEATS_MISSED = 4
STEADY_S = 0.5  # so that a link at the edge of its beam does not take the traffic back and forth


class Seat:
    def __init__(self, plan: Plan, place: int, beat_s: float) -> None:
        self.epoch, self.members, self.place = plan.epoch, plan.members, place
        self.before, self.after = (place - 1) % len(plan.members), (place + 1) % len(plan.members)
        self.positions = list(plan.positions)
        self.silent_at = -inf
        """When the link from the member before counts as down, unless a beat comes."""
        self._patience_s = BEATS_MISSED * beat_s
        self._heard_since = inf
        self._heard_links_up = self._heard_number = self._sent_number = 0

    def hears(self, now: float) -> bool:
        return self._heard_since + STEADY_S <= now < self.silent_at

    def links_up(self, now: float) -> int:
        return min(self._heard_links_up + 1, len(self.members)) if self.hears(now) else 0

    def take(self, beat: Beat, source: int, now: float) -> None:
        if beat.epoch != self.epoch or source != self.members[self.before].address:
            raise BadFrame("other_ring")
        if len(beat.positions) != len(self.members):
            raise BadFrame("malformed")
        if beat.number <= self._heard_number:
            raise BadFrame("replayed")
        if now >= self.silent_at:
            self._heard_since = now
        self.silent_at = now + self._patience_s
        self._heard_number, self._heard_links_up = beat.number, beat.links_up
        self.note_all(beat.positions)

    def next_beat(self, links_up: int) -> Beat:
        self._sent_number = (self._sent_number + 1) % 2**32
        return Beat(self.epoch, self._sent_number, links_up, self.positions)

    def note_all(self, positions: list[Position | None]) -> None:
        for place, position in zip(range(len(self.members)), positions, strict=False):
            self.note(place, position)

    def note(self, place: int, position: Position | None) -> None:
        known = self.positions[place]
        if position and place != self.place and (not known or position.time > known.time):
            self.positions[place] = position

    def position(self, place: int, now: float) -> Position | None:
        known = self.positions[place]
        return known if known and now - known.time < POSITION_LIFE_S else None
