from math import dist
from random import Random
from statistics import fmean

import pytest

from fanetd.core.motion.state import Fix
from fanetd.core.motion.tracker import Tracker

EQUATOR = 6_378_137.0


def eastwards(time, shift=0.0):
    return Fix(time, (EQUATOR, 10 * time + shift, 0.0), (0.0, 10.0, 0.0))


def follow(fixes):
    tracker, forecasts = Tracker(), []
    for fix in fixes:
        tracker.observe(fix)
        forecasts.append(tracker.forecast(fix.time))
    return tracker, forecasts


def test_the_filter_halves_the_noise_at_uneven_intervals():
    rng = Random(1)
    times = sorted(rng.uniform(0, 60) for _ in range(200))
    _, forecasts = follow(eastwards(time, rng.gauss(0, 2)) for time in times)
    assert fmean(abs(each.y - 10 * each.time) for each in forecasts) < 0.9


def test_a_jump_is_taken_at_once():
    _, forecasts = follow([eastwards(0), eastwards(0.2), eastwards(0.4, shift=20)])
    assert forecasts[-1].y == pytest.approx(24)


def test_a_fix_expires_but_a_ground_node_does_not():
    tracker, _ = follow([eastwards(0)])
    assert dist(tracker.path(2, 30)[-1][1], (EQUATOR, 300, 0)) < 1
    assert tracker.forecast(4) is None and tracker.path(4, 30) == []
    tracker.stand_at((EQUATOR, 0, 0))
    assert tracker.path(1e6, 10)[-1] == (1e6 + 10, (EQUATOR, 0, 0))


def test_the_spread_grows_for_an_aircraft_that_surprises():
    def dodging():
        north = 0.0
        for step in range(100):
            speed = 6.0 if step // 10 % 2 else -6.0
            north += speed / 5
            yield Fix(step / 5, (EQUATOR, 2.0 * step, north), (0.0, 10.0, speed))

    steady = follow(eastwards(step / 5) for step in range(100))[1][-1]
    assert steady.spread < 1.6 and follow(dodging())[1][-1].spread > 4
