"""Each expected value was worked out on paper, or comes from filterpy."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from filterpy.common import Q_discrete_white_noise
from filterpy.kalman import KalmanFilter
from pytest import approx

from fanetd.core.protocols.common.q_learning import store, updated
from fanetd.core.protocols.geographic import perimeter, qgeo
from fanetd.core.protocols.geographic.q_proposed import formulas
from fanetd.core.protocols.geographic.q_proposed.kalman import Track
from fanetd.core.protocols.geographic.q_proposed.neighbour import Neighbour


def test_the_update():
    # 2 + 0.3 (0.8 + 0.7 x 4 - 2)
    assert updated(2, 0.8 + formulas.DISCOUNT * 4, formulas.LEARNING_RATE) == approx(2.48)


def test_a_full_table_drops_the_entry_that_has_gone_longest_without_an_update():
    table = {}
    for value, key in enumerate("abac"):
        store(table, key, value, most=2)
    assert table == {"a": 2, "c": 3}


@pytest.mark.parametrize(("metres", "state"), [(0, 0), (65, 0), (67, 1), (1273, 19), (9000, 19)])
def test_bins_are_66_m_wide_at_a_range_of_220_m(metres, state):
    assert formulas.distance_bin(metres, 220) == state


def test_the_kalman_filter_is_the_six_state_one_of_the_paper():
    rng, now = Random(1), 0.0
    reference = KalmanFilter(dim_x=6, dim_z=3)
    reference.x, reference.P = np.array([5.0, 0, 6, 0, 7, 0]), np.diag([9.0, 100] * 3)
    reference.H, reference.R = np.eye(6)[::2], 9 * np.eye(3)
    track = Track((5.0, 6.0, 7.0), now)
    for _ in range(20):
        now += (step := rng.uniform(0.3, 2.5))
        measured = tuple(speed * now + rng.gauss(0, 3) for speed in (12, -4, 1))
        reference.predict(
            F=np.kron(np.eye(3), [[1, step], [0, 1]]), Q=Q_discrete_white_noise(2, step, 4, 3)
        )
        reference.update(np.array(measured))
        track.correct(measured, now)
        assert track.position_at(now + 1) == approx(reference.x[::2] + reference.x[1::2])


def test_the_hop_delay():
    # Three packets of 200 + 30 + 320 x 8 / 12 + 38 microseconds, and 1 for 300 m.
    assert formulas.hop_delay(2, 300) == approx(1445e-6, rel=1e-4)


def test_link_quality():
    # 0.3 x 0.75 + 0.2 / e + 0.3 x 0.9 + 0.2 x 0.3
    assert formulas.link_quality(0.25, 10, 0.1, -70) == approx(0.628576)
    assert formulas.link_quality(0.25, 10, 0.1, None) == approx(0.710720)
    assert formulas.link_quality(1.5, 0, 1, -120) == approx(0.2)


def test_the_reward():
    # (0.904837 + 0.778801 + 0.6) / 3, with a quarter of the battery used
    assert formulas.reward(0.1, 0.75, 0.6) == approx(0.761213)


def test_the_relay_score_prefers_the_better_link_even_when_q_is_negative():
    assert formulas.relay_score(2, 0.5, 0.6) == approx(0.21)
    assert formulas.relay_score(-3, 0.5, 0.9) > formulas.relay_score(-3, 0.5, 0.2)


@pytest.mark.parametrize(
    ("epsilon", "shares"),
    [(0.6, [0.2, 0.6, 0.2]), (0.05, [0.0900, 0.6652, 0.2447])],  # then 1 : e^2 : e
)
def test_selection_is_epsilon_greedy_and_then_softmax(epsilon, shares):
    rng = Random(1)
    chosen = Counter(formulas.select([0.1, 0.3, 0.2], epsilon, rng) for _ in range(10_000))
    assert [chosen[place] / 10_000 for place in range(3)] == approx(shares, abs=0.015)


def test_reception_is_over_the_last_ten_hellos():
    neighbour = Neighbour()
    for number in (240, 250, 251, 253, 254, 255, 0, 3):
        neighbour.hear(number, None, 0.0)
    assert neighbour.reception == 0.7


def test_qgeo():
    assert qgeo.hop_value(0.5, 0.8, True, 5) == approx(3.4)
    assert qgeo.hop_value(-0.5, 0.8, False, 5) == approx(1.6)
    assert qgeo.exploration(3) == approx(0.1125)


def test_the_gabriel_graph_drops_an_edge_with_a_witness_in_its_circle():
    assert list(perimeter.gabriel_edges(0, {1: 10, 2: 5 + 4.9j})) == [2]
    assert list(perimeter.gabriel_edges(0, {1: 10, 2: 5 + 5.1j})) == [1, 2]


def test_crossings():
    assert perimeter.crossing(-1 + 2j, 3 + 6j, 10j) == approx(3j)
    assert perimeter.crossing(-1 + 12j, 3 + 16j, 10j) is None
    assert perimeter.crossing(1 + 2j, 3 + 6j, 10j) is None


def test_the_walk_changes_face_where_an_edge_crosses_nearer_the_destination():
    walk = perimeter.Walk(100j, 100, 100j, (7, 8), came_from=20 + 90j)
    around = {1: 20 + 90j, 2: -20 + 50j, 3: 20 + 20j}
    address, onward = perimeter.step(walk, 9, 20 + 50j, around)
    assert (address, onward.first_edge) == (3, (9, 3))
    assert onward.face_entered_at == approx(50j)
