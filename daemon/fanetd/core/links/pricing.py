"""Turns the beliefs about a link into its cost until routes are next chosen.

Costs add along a path, and are in units of lost traffic: 0.01 is as bad as losing one packet
in a hundred.
"""

from math import exp, inf, log, sqrt

from fanetd.core.links.link import Link, shift
from fanetd.core.links.radio import ATTEMPTS, after_retries
from fanetd.core.motion.state import Forecast

TRANSMISSION_COST = 0.004
FAINT_COST = 0.15  # a faint link is worse than its mean, since its chance is itself unsure
EDGE_COST = 0.1
CUT_COST_S = 0.2
IN_USE_FOR_S = 0.3
LEAST_DELIVERY = 0.02
OFTEN_CUT_PER_S = 0.02
DOUBT_IGNORED = 0.04  # routes would flap if every passing doubt moved them

POSITION_DOUBT = 0.5
WANDER_M_S = 2.0
SURELY_INSIDE = 4.0


def price(link: Link, own: Forecast | None, look_ahead: float, now: float) -> None:
    link.locate(own, now)
    radio, handicap = link.radio, link.handicap
    chance = link.attempt_chance(link.outbound_bias, handicap)
    if link.is_placed and radio.curve.has_hard_edge:
        # Inside a hard edge, misses are collisions. Those spare acknowledgements and short
        # frames, and more hops would only add to them.
        acknowledged, faintness = sqrt(chance), 0.0
    else:
        acknowledged = chance * shift(chance, exp(link.bias - link.outbound_bias))
        faintness = FAINT_COST * (1 - chance) ** 3
    link.attempts = after_retries(acknowledged) / acknowledged if acknowledged > 1e-4 else ATTEMPTS
    present = ahead = after_retries(chance)
    # The fainter a link's beacons, the longer a cut takes to notice.
    cut_risk = radio.cuts_per_s * CUT_COST_S / (0.1 + link.hello_chance)

    if link.is_placed and own and link.motion and link.distance:
        cut_risk *= 0.3 + link.distance / radio.curve.reach
        if not radio.curve.has_hard_edge:
            further = link.opening * look_ahead / 2 + radio.curve.reach_error
            ahead = after_retries(link.attempt_chance(link.outbound_bias, handicap, further))
        else:
            spread = own.spread + link.motion.spread * (1 + now - link.heard_at)
            inside = radio.curve.reach / handicap - link.distance
            present, ahead = _near_hard_edge(link, present, inside, spread, look_ahead, now)

    trust = 1.0
    for doubt in (link.blocked, link.deaf, link.choked):
        if doubt > DOUBT_IGNORED:
            trust *= 1 - doubt
    link.priced_as_doubtful = trust < 1
    link.delivery, link.delivery_ahead = delivery, _ = present * trust, ahead * trust
    if delivery < LEAST_DELIVERY:
        # It remains a last resort while it is heard, or where links come and go all the time.
        may_return = radio.cuts_per_s > OFTEN_CUT_PER_S and present > 0.3 and link.cost < inf
        if (trust < 0.5 or link.missed > 1) and not may_return:
            link.cost = inf
            return
        delivery = LEAST_DELIVERY
    link.cost = cut_risk + TRANSMISSION_COST * link.attempts + faintness - log(delivery)
    if ahead < present:
        link.cost += EDGE_COST * (present - ahead)


def _near_hard_edge(
    link: Link, delivery: float, inside: float, spread: float, look_ahead: float, now: float
) -> tuple[float, float]:
    """Delivery now and ahead. Retries do not help beyond the edge: what counts is being inside."""
    curve, opening, age = link.radio.curve, link.opening, now - link.heard_at
    unsure = spread * POSITION_DOUBT + curve.reach_error
    if inside >= SURELY_INSIDE * (unsure + (WANDER_M_S + abs(opening)) * look_ahead):
        return delivery, delivery
    if inside < 2 * unsure:
        delivery = after_retries(shift(curve.top, exp(link.bias)))
    return (
        delivery * _share_inside(opening, inside, unsure, age, min(look_ahead, IN_USE_FOR_S)),
        delivery * _share_inside(opening, inside, unsure, age, look_ahead),
    )


def _share_inside(
    opening: float, inside: float, unsure: float, age: float, seconds: float
) -> float:
    """The share of the coming seconds for which a link should stay within a hard edge.

    It was within the edge when last heard, so a link that is not lengthening is safe.
    """
    further = max(0.0, opening + min(WANDER_M_S, abs(opening))) * seconds / 2
    when_heard = max(0.3, _logistic(2.5 * (inside + opening * age) / unsure))
    return min(1.0, _logistic(2.5 * (inside - further) / (unsure + further)) / when_heard)


def _logistic(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds)) if log_odds > -30 else 0.0
