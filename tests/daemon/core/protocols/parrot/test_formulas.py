"""Each formula of the paper, against a value worked out on paper."""

from math import inf, sqrt

import numpy as np
import pytest

from fanetd.core.links.link import Link
from fanetd.core.links.radio import RadioModel
from fanetd.core.motion.intent import Intent, Waypoint
from fanetd.core.motion.state import Fix, Forecast, link_expiry
from fanetd.core.motion.tracker import Tracker
from fanetd.core.protocols.parrot import metrics
from fanetd.core.protocols.parrot.chirps import Chirp, Sender, is_newer
from fanetd.core.protocols.parrot.environment import Classifier, SignalWindow
from fanetd.core.protocols.parrot.relay import Relay
from fanetd.core.protocols.parrot.settings import PROTOTYPES, ParrotSettings, Prototype
from fanetd.core.protocols.parrot.table import Neighbour, QTable
from fanetd.core.wire.sections import BadFrame
from fanetd_sitl.scenarios.load import load_scenario

EARTH_M = 6.4e6


def neighbour(address, cohesion=1.0, leaves_at=inf):
    link = Link("mesh0", address, RadioModel(None))
    return Neighbour(link, Sender(cohesion, None), 0.0, leaves_at)


def chirp(sequence, value=1.0, originator=9):
    return Chirp(originator, 0, value, sequence, 32)


def test_the_scenario_tells_nodes_the_range_of_the_papers_radio():
    # 105 dB to spend, at 2.4 GHz, with only the distance raised to the power 2.75.
    by_friis = (10**10.5 * (299_792_458 / (4 * np.pi * 2.4e9)) ** 2) ** (1 / 2.75)
    assert load_scenario("ca-parrot").routing.parrot.range_m == pytest.approx(by_friis, abs=0.1)


def test_the_mean_velocity_is_the_chord_of_the_path():
    path = [(10.0, (0, 0, 0)), (11.0, (10, 0, 0)), (12.5, (10, 15, 0))]
    assert metrics.mean_motion(path) == Forecast(10.0, 0, 0, 0, 4.0, 6.0, 0.0, 0.0)
    assert metrics.mean_motion([]) is None
    assert metrics.mean_motion([(0.0, (0, 0, 0)), (1.0, (400, 0, 0))]) is None


def test_the_prediction_turns_at_a_waypoint():
    def velocity(intent):
        tracker = Tracker()
        tracker.predictor.intent = intent
        tracker.observe(Fix(0.0, (EARTH_M, 0, 0), (0, 10, 0)))
        motion = metrics.mean_motion(tracker.path(0.0, 2.5))
        return motion.vy, motion.vz

    assert velocity(None) == pytest.approx((10, 0), abs=0.01)
    east, north = velocity(Intent((Waypoint((EARTH_M, 8, 0)), Waypoint((EARTH_M, 8, 300)))))
    assert east < 9.5 and north > 0.5


def test_link_expiry_is_when_the_chord_leaves_the_sphere():
    # 120 m to the side, so 160 m along is the edge of a 200 m range; it starts 100 m along.
    still, passing = Forecast(0, 0, 0, 0, 0, 0, 0, 0), Forecast(0, 100, 120, 0, 20, 0, 0, 0)
    assert link_expiry(still, passing, 200, 0.0) == pytest.approx(3.0, abs=1e-3)
    assert link_expiry(still, passing, 200, 1.0) == pytest.approx(2.0, abs=1e-3)
    assert link_expiry(still, Forecast(0, 210, 0, 0, -20, 0, 0, 0), 200, 0.0) == 0
    assert link_expiry(still, Forecast(0, 100, 0, 0, 0, 0, 0, 0), 200, 0.0) == inf


def test_cohesion():
    assert metrics.cohesion({1, 2, 3}, {3, 4}) == 0.5
    assert metrics.cohesion({1, 2}, {1, 2}) == 1
    assert metrics.cohesion({1}, {2}) == metrics.cohesion(set(), set()) == 0.05


@pytest.mark.parametrize(
    ("environment", "expiry_s", "expected"),
    [
        ("rural", 0.9, 0.8 * 0.6 * 0.5),
        ("suburban", 0.9, 0.2 * 0.216 * 0.25),
        ("urban", 0.9, 0.3 * 0.6 * 0.25),
        ("rural", 60.0, 0.8 * 0.5),
        ("rural", inf, 0.8 * 0.5),
        ("rural", 0.0, 0.0),
    ],
)
def test_the_discount(environment, expiry_s, expected):
    assert metrics.discount(PROTOTYPES[environment], expiry_s, 2.5, 0.5) == pytest.approx(expected)


def test_a_buffered_table_learns_once_a_tick_however_many_chirps_come():
    table, relay = QTable(PROTOTYPES["rural"], 2.5, buffers=True), neighbour(1)
    for sequence in range(5):
        entry = table.take(chirp(sequence, 0.5), relay, 0.0)
    assert (entry.q, table.worth(entry, 0.0)) == (0, pytest.approx(0.2))
    table.commit(0.5)
    assert entry.q == pytest.approx(0.2)
    table.commit(1.0)  # a missed chirp reuses the last value
    assert entry.q == pytest.approx(0.3)


def test_a_plain_table_learns_from_every_chirp_and_not_from_ticks():
    table, relay = QTable(PROTOTYPES["rural"], 2.5, buffers=False), neighbour(1)
    for sequence in range(3):
        entry = table.take(chirp(sequence, 0.5), relay, 0.0)
    table.commit(0.5)
    assert entry.q == pytest.approx(0.35)


def test_only_a_newer_or_a_better_chirp_is_taken():
    table, relay = QTable(PROTOTYPES["rural"], 2.5, buffers=True), neighbour(1)
    offers = [(65_535, 0.5), (65_535, 0.5), (65_535, 0.6), (65_534, 0.9), (0, 0.1)]
    taken = [bool(table.take(chirp(*offer), relay, 0.0)) for offer in offers]
    assert taken == [True, False, True, False, True]
    assert is_newer(3, 65_000) and not is_newer(65_000, 3) and not is_newer(3, 3)


def test_an_entry_lasts_for_the_horizon_or_for_what_is_left_of_its_link():
    table = QTable(PROTOTYPES["rural"], 2.5, buffers=True)
    table.take(chirp(1), neighbour(1), 0.0)
    table.take(chirp(1), neighbour(2, leaves_at=2.0), 0.0)
    for now, left in [(0.9, [1, 2]), (1.1, [1]), (2.4, [1]), (2.6, [])]:
        table.commit(now)
        assert list(table.entries.get(9, [])) == left


def test_a_tie_goes_to_the_current_next_hop_and_then_to_the_lowest_address():
    table, relays = QTable(PROTOTYPES["rural"], 2.5, buffers=True), [neighbour(2), neighbour(1)]
    for relay in relays:
        table.take(chirp(1), relay, 0.0)
    assert table.best(9, None, 0.0)[0].neighbour is relays[1]
    assert table.best(9, relays[0].link, 0.0)[0].neighbour is relays[0]


def test_the_table_is_bounded():
    table, relay = QTable(PROTOTYPES["rural"], 2.5, buffers=True), neighbour(1)
    with pytest.raises(BadFrame, match="too_many_nodes"):
        for originator in range(1000):
            table.take(chirp(1, originator=originator), relay, 0.0)
    assert len(table.entries) == 253


def test_a_chirp_is_passed_on_twice_at_most_and_again_only_if_better():
    relay, sent = Relay(), []
    for offer in [(5, 0.2), (5, 0.2), (5, 0.3), (5, 0.4), (4, 0.9), (6, 0.1)]:
        relay.offer(chirp(*offer), 0.0)
        sent += [(each.sequence, each.value) for each in relay.take()]
    assert sent == [(5, 0.2), (5, 0.3), (6, 0.1)]


def test_the_features_of_a_window():
    window = SignalWindow()
    for _ in range(29):
        window.add(-30.0, 1.0)
    assert window.features() is None
    for _ in range(50):  # which push the others out
        window.add(-85.2, 250.0)
        window.add(-64.8, 125.0)
    spread = sqrt(100 / 99)
    expected = [0, -1, -0.5, spread, 0, -0.5, -0.25, spread / 2]
    assert window.features().tolist() == [pytest.approx(expected)]


class Scripted:
    def __init__(self, scores):
        self.scores, self.calls = scores, 0

    def run(self, rows):
        self.calls += 1
        return np.array([self.scores])


def ticks_that_classify(classifier, model, ticks):
    asked = []
    for tick in range(1, ticks + 1):
        before = model.calls
        classifier.tick(model, 0.0)
        asked += [tick] * (model.calls - before)
    return asked


def test_the_backoff_doubles_to_32_ticks_and_falls_to_one_on_a_change():
    classifier = Classifier("rural")
    assert ticks_that_classify(classifier, Scripted([0, 0, 1]), 5) == []
    for _ in range(30):
        classifier.window.add(-70.0, 100.0)
    assert ticks_that_classify(classifier, Scripted([1, 0, 0]), 95) == [1, 3, 7, 15, 31, 63, 95]
    assert ticks_that_classify(classifier, Scripted([0, 0, 1]), 40) == [32, 33, 35, 39]
    assert classifier.environment == "urban"
    ticks_that_classify(classifier, Scripted([0, 0, 0]), 40)  # as a failed model answers
    assert classifier.environment == "urban"


def test_settings_override_a_prototype():
    told = ParrotSettings(range_m=230, discount=0.7)
    assert told.prototype("suburban") == Prototype(600, 0.2, 0.7, 3, 2)
    assert told.prototype(None) == Prototype(0, 0.5, 0.7, 1, 1)
    assert ParrotSettings().prototype("suburban").range_budget_m == 0
    assert ParrotSettings().prototype("urban") == Prototype(20, 0.6, 0.3, 1, 2)
