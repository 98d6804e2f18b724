"""One neighbour on one interface, and what this node believes about the link to it.

Geometry gives the expected delivery. What the link has really done corrects that in four ways:

- `bias`: the link is steadily better or worse than its length suggests;
- `blocked`: it has been cut, judged by how surprising its silence is;
- `deaf`: we hear the neighbour, but it does not hear us;
- `choked`: hellos pass, but full-size data does not.
"""

from math import exp, inf, log

from fanetd.core.links.history import History
from fanetd.core.links.radio import RadioModel, after_retries
from fanetd.core.motion.state import Forecast, link_expiry, separation

UNPLACED_CHANCE = 0.8
BEST_CHANCE = 0.995
OUT_OF_RANGE_CHANCE = 0.002
# Of the bias, in log odds: its variance on a new link, and the growth of that in a second.
PLACED_VARIANCE, PLACED_DRIFT = 0.3, 0.02
UNPLACED_VARIANCE, UNPLACED_DRIFT = 2.0, 0.3
BIAS_MEMORY_S = 60.0

EDGE_MISSES = 8
CUT_AFTER_S = 1.5
GONE_AFTER_S = 4.0
LONGEST_SILENCE_S = 12.0
CHOKED_PRIOR = 0.01


def shift(chance: float, odds_factor: float) -> float:
    scaled = chance * odds_factor
    return scaled / (scaled + 1 - chance)


def log_odds(chance: float) -> float:
    return log(chance / (1 - chance))


class Link:
    """Protocols and policies read the attributes; only the node changes them."""

    def __init__(self, interface: str, address: int, radio: RadioModel) -> None:
        self.interface = interface
        self.address = address
        self.radio = radio
        self.link_address = b""
        self.motion: Forecast | None = None
        self.signal_dbm: float | None = None
        self.battery, self.queue, self.load = 1.0, 0.0, 0.0
        """The neighbour's own, as shares of 1, if it shares its vitals."""
        self.in_use = False
        self.heard_at = -inf
        self.due = inf
        """When its next beacon should come; infinite once the link has been given up."""
        self.hellos_heard = 0
        """Since the link appeared. Beacons alone do not make a link usable."""
        self.missed = 0
        self.history = History()

        # As of the last `locate`.
        self.distance: float | None = None
        self.opening = 0.0
        self.is_placed = False
        """Whether geometry helps: both ends have a position and the curve has been learned."""
        self.hello_chance = UNPLACED_CHANCE

        # As of the last pricing.
        self.attempts = 1.0
        self.delivery = self.delivery_ahead = 0.0
        self.cost = inf
        self.priced_as_doubtful = True

        self.bias = self.outbound_bias = 0.0
        self.blocked = 1.0
        self.deaf = 0.0
        self.choked = CHOKED_PRIOR

        self._open_air = UNPLACED_CHANCE
        self._variance = UNPLACED_VARIANCE
        self._number = 0
        self._interval = 1.0
        self._missed_while_up = 0.0
        self._cut_counted = False
        self._has_returned = True
        self._own_beacons_seen = 0

    def locate(self, own: Forecast | None, now: float) -> None:
        curve, motion = self.radio.curve, self.motion
        if own and motion:
            self.distance, self.opening = distance, _ = separation(own, motion, now)
            is_placed = curve.known
            self._open_air = chance = curve.chance(distance) if is_placed else UNPLACED_CHANCE
        else:
            self.distance, is_placed = None, False
            self._open_air = chance = UNPLACED_CHANCE
        if is_placed != self.is_placed:
            self.is_placed = is_placed
            self._forget_bias()
        chance = shift(chance, exp(self.bias))
        self.hello_chance = chance if chance < BEST_CHANCE else BEST_CHANCE

    def _forget_bias(self) -> None:
        self.bias = self.outbound_bias = 0.0
        self._variance = PLACED_VARIANCE if self.is_placed else UNPLACED_VARIANCE

    def hear(self, number: int, interval: float, own: Forecast | None, now: float) -> bool:
        """Take in a beacon. True if the link had been given up, or is new."""
        silence = now - self.heard_at
        returned = self.blocked > 0.5
        gap = (number - self._number - 1) % 256
        self.locate(own, now)
        # The handshake swallows a new link's first beacons, so they are no misses.
        if self.distance and silence < inf:
            if gap == 0:
                # If it was taken for missed, it was only late.
                self.radio.curve.sample(self.distance, 2, -1 if self.missed else 0)
            else:
                # The one before this was missed; so was the one after the last, unless that
                # has been counted already.
                earlier = max(1.0, self.distance - self.opening * interval / 2)
                self.radio.curve.sample(earlier, 0, 1 if self.missed else 2)
        if returned and silence > GONE_AFTER_S:
            self._forget_bias()
            self.hello_chance = self._open_air
            self.history.forget_beacons()
            if silence > LONGEST_SILENCE_S:
                self.deaf = min(self.deaf, 0.5)
        else:
            self._learn_bias(self._missed_while_up if returned or gap > 32 else gap, silence)
            self.radio.exposure_s += silence
        self.history.hear(gap)
        if returned:
            self._has_returned = True
            self.history.come_back(now)
        self.heard_at, self._number, self._interval = now, number, interval
        self.due = now + interval
        self.missed = 0
        self.prove_alive()
        return returned

    def prove_alive(self) -> None:
        self.blocked = self._missed_while_up = 0.0
        self._cut_counted = False

    def _learn_bias(self, misses: float, elapsed: float) -> None:
        """One Kalman step on the log odds, for some misses and then a hit."""
        chance, trials = self.hello_chance, 1 + misses
        variance = self._variance + elapsed * (PLACED_DRIFT if self.is_placed else UNPLACED_DRIFT)
        self._variance = variance = variance / (1 + variance * trials * (1.05 - chance) * chance)
        bias = self.bias * (1 - elapsed / BIAS_MEMORY_S) + variance * (1 - trials * chance)
        self.bias = bias if -9 < bias < 5 else max(-9.0, min(5.0, bias))

    def take_report(self, reported: float | None, own_beacons: int) -> None:
        """Take in how well the neighbour hears us, as log odds; None if it does not."""
        if reported is not None:
            self.deaf = 0.0
            self.outbound_bias = min(reported - log_odds(self._open_air), self.bias + 1.0)
        elif self._has_returned:
            # It has probably had no chance to hear us yet.
            self.deaf = max(self.deaf, 0.3)
        elif self.deaf == 0:
            self.deaf = 0.8
        else:
            unheard = min(8, own_beacons - self._own_beacons_seen)
            surprise = (1 - min(0.9, self.hello_chance)) ** -unheard
            self.deaf = min(0.9999, shift(self.deaf, surprise))
        self._own_beacons_seen = own_beacons
        self._has_returned = False
        self.hellos_heard += 1

    def miss(self, own: Forecast | None) -> None:
        """The beacon that was due has not come."""
        silence, curve = self.due - self.heard_at, self.radio.curve
        self.locate(own, self.due)
        if self.distance and not self.missed:
            curve.sample(self.distance, 0, 1)
        elif self.distance and self.distance > curve.furthest and self.missed < EDGE_MISSES:
            curve.sample(self.distance, 0, 2)
        self.missed += 1
        self._missed_while_up += 1 - self.blocked
        self.blocked += (1 - self.blocked) * min(0.5, self.radio.cuts_per_s * self._interval)
        self.blocked = shift(self.blocked, 1 / (1 - self.hello_chance))
        self.due += self._interval

        is_cut = silence > CUT_AFTER_S and self.blocked > 0.9
        if is_cut and self._open_air > 0.3 and not self._cut_counted:
            self._cut_counted = True
            self.radio.count_cut()
        has_left = self._open_air < OUT_OF_RANGE_CHANCE and self.missed >= EDGE_MISSES
        if has_left or silence > (GONE_AFTER_S if self.blocked > 0.999 else LONGEST_SILENCE_S):
            self.give_up()
        elif self._open_air < OUT_OF_RANGE_CHANCE:
            self.blocked = 1.0

    def give_up(self) -> None:
        self.due = self.cost = inf
        self.blocked, self.delivery, self.delivery_ahead = 1.0, 0.0, 0.0
        self.motion, self.hellos_heard, self.choked = None, 0, CHOKED_PRIOR

    @property
    def handicap(self) -> float:
        return (self.radio.stretch if self.is_placed else self.radio.penalty).value

    def attempt_chance(self, bias: float, handicap: float, further: float = 0.0) -> float:
        """The chance that one unicast attempt gets across, `further` metres from now."""
        if self.is_placed and self.distance:
            return shift(self.radio.curve.chance((self.distance + further) * handicap), exp(bias))
        return shift(UNPLACED_CHANCE, exp(bias) / handicap)

    def round_trip_chance(self, handicap: float) -> float:
        outbound = self.attempt_chance(self.outbound_bias, handicap)
        return after_retries(outbound) * after_retries(self.attempt_chance(self.bias, handicap))

    def lifetime(self, own: Forecast | None, now: float) -> float | None:
        """Seconds until the link is predicted to leave the reach of data, if that is known."""
        if not (self.is_placed and own and self.motion):
            return None
        return link_expiry(own, self.motion, self.radio.curve.reach / self.handicap, now)
