"""One neighbour on one interface, and the beliefs that price the link to it.

Geometry gives the expected delivery. What the link has really done corrects that in four ways:

- `bias`: the link is steadily better or worse than its length suggests;
- `blocked`: it has been cut, judged by how surprising its silence is;
- `deaf`: we hear the neighbour, but it does not hear us;
- `choked`: hellos pass, but full-size data does not.
"""

from math import exp, inf, log

from fanetd.core.links.radio import ATTEMPTS, RadioModel, after_retries
from fanetd.core.motion.state import Forecast, link_expiry, separation

UNPLACED_CHANCE = 0.8
BEST_CHANCE = 0.995
# Of the bias, in log odds: its variance on a new link, and the growth of that in a second.
PLACED_VARIANCE, PLACED_DRIFT = 0.3, 0.02
UNPLACED_VARIANCE, UNPLACED_DRIFT = 2.0, 0.3
BIAS_MEMORY_S = 60.0

EDGE_MISSES = 5
HARD_EDGE = 0.07
CUT_AFTER_S = 1.5
LONGEST_SILENCE_S = 12.0
LEAST_DELIVERY = 0.02
CHOKED_PRIOR = 0.01
CHOKED_MEMORY_S = 60.0

# Costs are in units of lost traffic: 0.01 is as bad as losing one packet in a hundred.
TRANSMISSION_COST = 0.004
EDGE_COST = 0.15
CUT_COST_S = 0.2
IN_USE_FOR_S = 0.3
UNSURE = 0.5
WANDER_M_S = 2.0
DOUBT_IGNORED = 0.1


def shift(chance: float, odds_factor: float) -> float:
    scaled = chance * odds_factor
    return scaled / (scaled + 1 - chance)


def log_odds(chance: float) -> float:
    return log(chance / (1 - chance))


class Link:
    """Protocols read the public attributes; only the link table calls the methods."""

    def __init__(self, interface: str, address: int, radio: RadioModel) -> None:
        self.interface = interface
        self.address = address
        self.link_address = b""
        self.motion: Forecast | None = None
        self.heard_at = -inf
        self.signal_dbm: float | None = None
        self.in_use = False

        # As of the last assessment.
        self.distance: float | None = None
        self.opening = 0.0
        self.hello_chance = UNPLACED_CHANCE
        self.attempts = 1.0
        self.delivery = 0.0
        self.delivery_ahead = 0.0
        self.cost = inf
        self.priced_as_doubtful = True

        self.bias = 0.0
        self.outbound_bias = 0.0
        self.blocked = 1.0
        self.deaf = 0.0
        self.choked = CHOKED_PRIOR
        self.due = inf

        self._radio = radio
        self._open_air = UNPLACED_CHANCE
        self._placed = False
        self._variance = UNPLACED_VARIANCE
        self._number = 0
        self._interval = 1.0
        self._missed = 0
        self._missed_while_up = 0.0
        self._cut_counted = False
        self._own_hellos_seen = 0

    def _locate(self, own: Forecast | None, now: float) -> None:
        curve = self._radio.curve
        if own and self.motion:
            self.distance, self.opening = separation(own, self.motion, now)
        else:
            self.distance = None
        if self.distance and curve.known:
            placed, self._open_air = True, curve.chance(self.distance)
        else:
            placed, self._open_air = False, UNPLACED_CHANCE
        if placed != self._placed:
            self._placed = placed
            self._forget_bias()
        self.hello_chance = min(BEST_CHANCE, shift(self._open_air, exp(self.bias)))

    def _forget_bias(self) -> None:
        self.bias = self.outbound_bias = 0.0
        self._variance = PLACED_VARIANCE if self._placed else UNPLACED_VARIANCE

    def hear(self, number: int, interval: float, own: Forecast | None, now: float) -> bool:
        """Take in a hello. True if the link had been given up, or is new."""
        silence = now - self.heard_at
        returned = self.blocked > 0.5 or silence > LONGEST_SILENCE_S
        gap = (number - self._number - 1) % 256
        self._locate(own, now)
        if self.distance:
            self._sample_curve(self.distance, gap, interval)
        if silence > LONGEST_SILENCE_S or (returned and silence > 2 * CUT_AFTER_S):
            self._forget_bias()
            self.hello_chance = self._open_air
        else:
            self._learn_bias(self._missed_while_up if returned else min(gap, 32), silence)
            self._radio.exposure_s += min(silence, 1.0)
        self.choked += (CHOKED_PRIOR - self.choked) * min(1.0, silence / CHOKED_MEMORY_S)
        if silence > LONGEST_SILENCE_S:
            self.deaf = min(self.deaf, 0.5)
        self.heard_at, self._number, self._interval = now, number, interval
        self.due = now + interval
        self._missed = 0
        self.prove_alive()
        return returned

    def prove_alive(self) -> None:
        self.blocked = self._missed_while_up = 0.0
        self._cut_counted = False

    def _sample_curve(self, distance: float, gap: int, interval: float) -> None:
        curve = self._radio.curve
        if gap == 0 and self.heard_at > -inf:
            curve.sample(distance, 2, 0)
        elif self.heard_at > -inf:  # the handshake swallows a new link's first hello
            # The hello before this one was missed; so was the one after the last, unless
            # that has been counted already.
            earlier = max(1.0, distance - self.opening * interval / 2)
            curve.sample(earlier, 0, 1 if self._missed else 2)

    def _learn_bias(self, misses: float, elapsed: float) -> None:
        """One Kalman step on the log odds, for some misses and then a hit."""
        drift, most = (
            (PLACED_DRIFT, 4 * PLACED_VARIANCE)
            if self._placed
            else (UNPLACED_DRIFT, UNPLACED_VARIANCE)
        )
        chance, trials = self.hello_chance, 1 + misses
        variance = min(most, self._variance + drift * elapsed)
        self._variance = variance / (1 + variance * trials * max(0.05, chance * (1 - chance)))
        self.bias *= 1 - elapsed / BIAS_MEMORY_S
        self.bias = max(-9.0, min(5.0, self.bias + self._variance * (1 - trials * chance)))

    def take_report(self, reported: float | None, own_hellos: int, returned: bool) -> None:
        """Take in how well the neighbour hears us, as log odds; None if it does not."""
        if reported is not None:
            self.deaf = 0.0
            difference = reported - log_odds(self._open_air)
            self.outbound_bias = min(difference, self.bias + 1.0, 5.0)
        elif returned:
            # It has probably had no chance to hear us yet.
            self.deaf = max(self.deaf, 0.3)
        elif self.deaf == 0:
            self.deaf = 0.8
        else:
            unheard = min(8, own_hellos - self._own_hellos_seen)
            self.deaf = min(0.9999, shift(self.deaf, (1 - min(0.9, self.hello_chance)) ** -unheard))
        self._own_hellos_seen = own_hellos

    def miss(self, own: Forecast | None) -> None:
        """The hello that was due has not come."""
        when = self.due
        self._locate(own, when)
        curve = self._radio.curve
        if self.distance and not self._missed:
            curve.sample(self.distance, 0, 1)
        elif self.distance and self.distance > curve.furthest and self._missed < EDGE_MISSES:
            curve.sample(self.distance, 0, 2)
        self._missed += 1
        self._missed_while_up += 1 - self.blocked
        self.blocked += (1 - self.blocked) * min(0.5, self._radio.cuts_per_s * self._interval)
        self.blocked = shift(self.blocked, 1 / (1 - self.hello_chance))
        silent = when - self.heard_at > CUT_AFTER_S
        if silent and self.blocked > 0.9 and self._open_air > 0.3 and not self._cut_counted:
            self._cut_counted = True
            self._radio.count_cut()
        if self._open_air < 0.002:
            self.blocked = 1.0  # it has flown out of range, and must be heard to be back
        self.due += self._interval

    def is_gone(self, now: float) -> bool:
        silence = now - self.heard_at
        return silence > LONGEST_SILENCE_S or (self.blocked > 0.999 and silence > 2 * CUT_AFTER_S)

    @property
    def handicap(self) -> float:
        return (self._radio.stretch if self._placed else self._radio.penalty).value

    @property
    def is_placed(self) -> bool:
        """Whether geometry helps: both ends have a position and the curve has been learned."""
        return self._placed

    def attempt_chance(self, bias: float, handicap: float, further: float = 0.0) -> float:
        """The chance that one unicast attempt gets across, `further` metres from now."""
        if self._placed and self.distance:
            return shift(self._radio.curve.chance((self.distance + further) * handicap), exp(bias))
        return shift(UNPLACED_CHANCE, exp(bias) / handicap)

    def round_trip_chance(self, handicap: float) -> float:
        outbound = self.attempt_chance(self.outbound_bias, handicap)
        return after_retries(outbound) * after_retries(self.attempt_chance(self.bias, handicap))

    def assess(self, own: Forecast | None, look_ahead: float, now: float) -> None:
        """Price the link for the time until routes are next chosen."""
        self._locate(own, now)
        handicap = self.handicap
        outbound = self.attempt_chance(self.outbound_bias, handicap)
        acknowledged = outbound * shift(outbound, exp(self.bias - self.outbound_bias))
        self.attempts = min(ATTEMPTS, after_retries(acknowledged) / max(acknowledged, 1e-9))
        self.attempts = self.attempts or ATTEMPTS
        in_open_air = ahead = after_retries(outbound)
        cut_risk = self._radio.cuts_per_s * CUT_COST_S / max(0.1, self.hello_chance)
        if self._placed and own and self.motion and self.distance:
            curve = self._radio.curve
            age = min(3.0, now - self.heard_at)
            unsure = (own.spread + self.motion.spread * (1 + age)) * UNSURE + curve.reach_error
            in_open_air = self._delivery_after(min(look_ahead, IN_USE_FOR_S), unsure, outbound)
            ahead = self._delivery_after(look_ahead, unsure + look_ahead * WANDER_M_S, outbound)
            cut_risk *= 0.3 + self.distance / curve.reach
        doubts = 1.0
        for doubt in (self.blocked, self.deaf, self.choked):
            # Routes would flap if every passing doubt moved them.
            if doubt > DOUBT_IGNORED:
                doubts *= 1 - doubt
        self.priced_as_doubtful = doubts < 1
        self.delivery = in_open_air * doubts
        self.delivery_ahead = ahead * doubts
        if self.delivery < LEAST_DELIVERY and (doubts < 0.5 or self._missed > 1):
            self.cost = inf
        else:
            self.cost = (
                -log(max(self.delivery, LEAST_DELIVERY))
                + TRANSMISSION_COST * self.attempts
                + EDGE_COST * max(0.0, in_open_air - ahead)
                + cut_risk
            )

    def _delivery_after(self, seconds: float, unsure: float, chance_now: float) -> float:
        """The mean delivery over the coming seconds, with `unsure` metres of doubt."""
        assert self.distance
        curve, handicap = self._radio.curve, self.handicap
        further = self.opening * seconds / 2
        if curve.softness > HARD_EDGE:
            return after_retries(self.attempt_chance(self.outbound_bias, handicap, further))
        # Retries do not help beyond a hard edge, so what counts is the chance of being inside.
        inside = curve.reach / handicap - self.distance - max(0.0, further)
        odds = 2.5 * inside / (unsure + max(0.0, further))
        if self.blocked < 0.5 and not self._missed and further <= 0:
            odds = max(odds, 0.0) + 1
        steady = after_retries(
            max(chance_now, shift(curve.top, exp(self.bias))) if odds < 5 else chance_now
        )
        return steady / (1 + exp(min(30.0, -odds)))

    def lifetime(self, own: Forecast | None, now: float) -> float | None:
        """Seconds until the link is predicted to leave the reach of data, if that is known."""
        if not (self._placed and own and self.motion):
            return None
        return link_expiry(own, self.motion, self._radio.curve.reach / self.handicap, now)
