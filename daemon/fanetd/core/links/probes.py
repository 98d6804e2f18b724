"""Unicast probes, which show what hellos cannot. A neighbour answers each one at once.

- A *check* asks a silent next hop whether it is still there. The radio retries a unicast, so
  no answer says far more than a missed hello.
- A *survey* tries a link near the edge of the data range, to learn where that edge is.
- A *full-size* probe finds a link that passes hellos but not large packets.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from math import inf

from fanetd.core.budget import AirtimeBudget, unicast_airtime
from fanetd.core.links.link import CHOKED_PRIOR, Link, shift
from fanetd.core.links.pricing import OFTEN_CUT_PER_S
from fanetd.core.links.radio import ATTEMPTS, RadioModel
from fanetd.core.wire import envelope
from fanetd.core.wire.sections import PROBE, PROBE_REPLY, BadFrame, Sections

SURVEY_BYTES = 200
ROUGH_SURVEYS = 4
SUSPICION = 0.02
SHORTEST_WAIT_S, LONGEST_WAIT_S = 0.025, 0.15
PATIENT_WAIT_S = 0.5
FULL_SIZE_AFTER_S = 4.0
FULL_SIZE_EVERY_S = 30.0
FULL_SIZE_SPACING_S = 5.0
RETRY_CHOKED_S = 8.0


class Kind(Enum):
    CHECK = "check"
    SURVEY = "survey"
    FULL_SIZE = "full-size"


@dataclass(slots=True)
class _Probe:
    kind: Kind
    number: int
    size: int
    sent_at: float
    expires: float
    chance: float


class Prober:
    def __init__(
        self,
        radio: RadioModel,
        budget: AirtimeBudget,
        full_size: int,
        send: Callable[[Sections, Link, float], None],
        is_active: bool,
    ) -> None:
        self._is_active = is_active
        self._radio = radio
        self._budget = budget
        self._full_size = full_size
        self._send = send
        self._pending: dict[Link, _Probe] = {}
        self._number = 0
        self._slow_answer_s = 0.005
        self._checked_at: dict[int, float] = {}
        self._next_survey = self._next_full_size = 0.0
        self._full_size_due: dict[int, float] = {}
        self.deadline = inf

    def forget(self, link: Link) -> None:
        self._checked_at.pop(link.address, None)
        self._full_size_due.pop(link.address, None)

    def check(self, link: Link, now: float) -> bool:
        """Ask a silent neighbour, if that is worth its airtime. True if an answer is awaited."""
        pending = self._pending.get(link)
        if pending and pending.kind is Kind.CHECK:
            return True
        # Where cuts are common, the airtime does more good as beacons and hellos.
        if self._radio.cuts_per_s > 2 * OFTEN_CUT_PER_S or self._budget.level(now) < -0.5:
            return False
        if not (self._is_active and SUSPICION < link.blocked < 0.98):
            return False
        if link.round_trip_chance(link.handicap) < 0.5:
            return False
        wait = min(LONGEST_WAIT_S, max(SHORTEST_WAIT_S, 2 * self._slow_answer_s))
        self._checked_at[link.address] = now
        self._start(link, Kind.CHECK, 1, wait, now)
        return True

    def on_hello(self, link: Link, now: float) -> None:
        """A link that was just heard is not blocked, so a probe of it measures data alone."""
        if link.deaf or link in self._pending or not self._is_active:
            return
        if now >= self._next_survey and self._is_near_data_edge(link):
            if self._budget.level(now) > 0:
                samples = self._radio.stretch.samples + self._radio.penalty.samples
                self._next_survey = now + min(10.0, 0.6 + samples * 0.15)
                self._start(link, Kind.SURVEY, SURVEY_BYTES, PATIENT_WAIT_S, now)
        elif link.choked > CHOKED_PRIOR:
            if now >= self._full_size_due.get(link.address, now):
                self._try_full_size(link, now)
        elif link.in_use:
            due = self._full_size_due.setdefault(link.address, now + FULL_SIZE_AFTER_S)
            if now >= due and now >= self._next_full_size and link.attempts < 1.6:
                self._try_full_size(link, now)

    def _try_full_size(self, link: Link, now: float) -> None:
        if self._budget.level(now) > 0:
            self._next_full_size = now + FULL_SIZE_SPACING_S
            self._full_size_due[link.address] = now + FULL_SIZE_EVERY_S
            self._start(link, Kind.FULL_SIZE, self._full_size, PATIENT_WAIT_S, now)

    def _is_near_data_edge(self, link: Link) -> bool:
        if link.is_placed and link.distance:
            curve = self._radio.curve
            # Under fading, retries hide a handicap until well beyond the reach of one attempt.
            is_rough = curve.has_hard_edge or self._radio.stretch.samples < ROUGH_SURVEYS
            nearest = 0.7 if is_rough else 1 + 0.3 * curve.softness
            return nearest < link.distance * link.handicap / curve.reach < 1.05 + curve.softness
        return link.distance is None and 0.3 < link.attempt_chance(link.bias, link.handicap) < 0.9

    def _start(self, link: Link, kind: Kind, size: int, wait: float, now: float) -> None:
        self._number = (self._number + 1) % 256
        chance = min(0.97, link.round_trip_chance(link.handicap))
        self._pending[link] = _Probe(kind, self._number, size, now, now + wait, chance)
        self._update_deadline()
        self._send({PROBE: bytes([self._number]).ljust(size, b"\0")}, link, now)

    def _update_deadline(self) -> None:
        self.deadline = min((probe.expires for probe in self._pending.values()), default=inf)

    def answer(self, link: Link, probe: bytes, now: float) -> None:
        if not probe:
            raise BadFrame("malformed")
        if self._budget.level(now) > -2:
            self._send({PROBE_REPLY: probe[:1]}, link, now)

    def on_reply(self, link: Link, reply: bytes, now: float) -> None:
        link.deaf = 0.0
        probe = self._pending.get(link)
        if probe and reply == bytes([probe.number]):
            self._settle(link, True, now)
            delay = now - probe.sent_at
        else:
            delay = min(LONGEST_WAIT_S, now - self._checked_at.get(link.address, now))
        # Follows slow answers quickly and fast ones slowly, so that load lengthens the wait.
        self._slow_answer_s += (delay - self._slow_answer_s) * (
            0.5 if delay > self._slow_answer_s else 0.05
        )

    def expire(self, now: float) -> list[Link]:
        """Give up on overdue probes, and return their links."""
        overdue = [link for link, probe in self._pending.items() if probe.expires <= now]
        for link in overdue:
            was_check = self._pending[link].kind is Kind.CHECK
            self._settle(link, False, now)
            if was_check:
                self.check(link, now)  # again, if that has not settled it
        return overdue

    def _settle(self, link: Link, answered: bool, now: float) -> None:
        probe = self._pending.pop(link)
        self._update_deadline()
        if not answered:
            retries = ATTEMPTS - link.attempts
            self._budget.spend(unicast_airtime(probe.size + envelope.OVERHEAD, retries))
        if probe.kind is Kind.CHECK:
            if not answered:
                link.blocked = shift(link.blocked, 1 / (1 - probe.chance))
        elif not answered and link.blocked > 0.3:
            return  # the link was cut meanwhile, which says nothing about data
        elif probe.kind is Kind.SURVEY:
            handicap = self._radio.stretch if link.is_placed else self._radio.penalty
            handicap.sample(link.round_trip_chance, answered)
        elif answered:
            link.choked = CHOKED_PRIOR
        else:
            link.choked = min(0.99, shift(link.choked, min(10.0, 1 / (1 - probe.chance))))
            self._full_size_due[link.address] = now + (RETRY_CHOKED_S if link.choked > 0.8 else 0)
