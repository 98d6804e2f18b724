"""Each expected value is worked out by hand. Numbers in brackets are the paper's equations."""

from random import Random

import pytest
from pytest import approx

from fanetd.core.controllers.base import Setup
from fanetd.core.motion.state import Forecast
from fanetd.core.policies.formula import Formula
from fanetd.core.protocols.clusters import icra, measures, qscr, wca
from fanetd.core.protocols.clusters.learning import entropy
from fanetd.core.protocols.clusters.measures import Factors
from fanetd.core.protocols.clusters.reports import Report
from fanetd.core.protocols.clusters.settings import ClusterSettings
from fanetd.core.settings import Routing


def at(x, y=0, velocity=(0, 0, 0)):
    return Forecast(0, x, y, 0, *velocity, 0)


def report(leader, energy=1.0, x=0, changes=0, similarity=1.0, degree=0.5):
    factors = Factors(energy, 0.5, degree, 0.5, 0.5)
    return Report(0, factors, similarity, leader, changes, 1000, at(x))


def learner(kind):
    return kind(Setup(Routing(), Formula, Random(1)), 0)


@pytest.mark.parametrize(
    ("a", "b", "cosine"),
    [
        ((1, 2, 2), (2, 3, 6), 20 / 21),
        ((3, 4, 0), (-6, -8, 0), -1),
        ((0.2, 0, 0), (-0.3, 0, 0), 1),
        ((0.2, 0, 0), (9, 0, 0), 0),
    ],
)
def test_similarity_is_the_cosine_and_is_defined_at_a_hover(a, b, cosine):
    assert measures.similarity(at(0, 0, a), at(0, 0, b)) == approx(cosine)  # (3)


@pytest.mark.parametrize(
    ("other", "seconds"),
    [
        (at(300, 600, (20, 0, 0)), 25),  # leaves at x = 800
        (at(300, 600, (-20, 0, 0)), 55),  # leaves at x = -800
        (at(300, 600, (1, 0, 0)), 60),
        (at(300, 600), 60),
        (at(1001, 0, (-20, 0, 0)), 0),
    ],
)
def test_link_time_is_capped_and_defined_at_equal_velocity(other, seconds):
    assert measures.link_time(at(0), other, 1000, 0) == approx(seconds, abs=1e-3)  # (22)


@pytest.mark.parametrize(
    ("speed", "speeds", "seconds"),
    [(30, (30, 50), 1), (40, (30, 50), 0.60653), (90, (30, 50), 0.36788), (40, (40, 40), 1)],
)
def test_a_faster_leader_starts_with_a_shorter_interval(speed, speeds, seconds):
    settings = ClusterSettings(speeds=speeds)
    assert measures.first_interval(speed, settings) == approx(seconds, 1e-4)  # (9)


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [(0.5, 0.1, 0.61070), (0.8, -0.2, 0.62304), (0.37, 2, 2), (0.37, -2, 0.25)],
)
def test_the_interval_follows_the_change_in_similarity_within_limits(before, change, after):
    assert measures.next_interval(before, change) == approx(after, 1e-4)  # (8)


def test_the_five_factors_and_their_merit():
    # One neighbour flies alongside at 500 m. The other is 600 m behind, and parts at 20 m/s.
    own, others = at(0, 0, (10, 0, 0)), [at(300, 400, (10, 0, 0)), at(-600, 0, (-10, 0, 0))]
    factors = measures.factors(0.8, own, others, reach=1000, diagonal=5500, fleet=11, now=0)
    assert factors == approx((0.8, 1 - 550 / 5500, 2 / 10, 0.5, (60 + 20) / 2 / 60), 1e-4)
    merit = factors.merit(Factors(0.35, 0.1, 0.1, 0.1, 0.35))
    assert merit == approx(0.28 + 0.09 + 0.02 + 0.05 + 0.23333, 1e-4)  # (25)
    assert measures.factors(0.8, own, others, 1000, None, 11, 0).centrality == approx(0.45, 1e-4)


def test_a_lone_node_has_only_its_energy():
    assert measures.factors(0.7, at(0), [], 1000, 5500, fleet=1, now=0) == (0.7, 0, 0, 0, 0)


def test_entropy_is_over_eleven_bins():
    assert entropy([0.11, 0.14, 0.5, 1.0]) == approx(1.03972, 1e-4)  # 1/2, 1/4 and 1/4


SWARM = {
    1: report(leader=1, energy=0.9),
    2: report(leader=1, energy=0.2, changes=1, similarity=0.5),
    3: report(leader=1, energy=1.0, similarity=0.6),
    4: report(leader=1, energy=0.6, similarity=1.0),
    5: report(leader=5, energy=0.6, x=1200, changes=3),
    6: report(leader=6, energy=0.3, x=4000),
}


def test_qscr_rewards_energy_balance_connected_clusters_and_spread():
    assert qscr.energy_balance(SWARM) == approx((0.6 - 0.2) / (1.0 - 0.2))
    assert qscr.connectedness(SWARM) == approx(1 / 3)
    assert qscr.spread(SWARM, 0) == approx((0.6 + 0.6 + 1) / 3, 1e-4)
    assert learner(qscr.QscrLearner).reward(SWARM, 0) == approx(0.52222, 1e-4)


def test_a_cluster_is_isolated_with_two_members_and_not_with_three():
    assert qscr.count_clusters({1: 1, 2: 1, 3: 1, 4: 4, 5: 4, 6: 4, 7: 4, 8: None}) == (1, 2)


def test_qscr_rates_follow_role_changes_and_similarity():
    rates = learner(qscr.QscrLearner).rates
    assert rates(SWARM) == approx((2 / 6, 0.9 * 0.7))
    assert rates({1: report(leader=1)}) == (0.1, 0)
    assert rates({1: report(leader=1, changes=1)}) == (0.8, 0)


def test_states_say_in_which_factors_the_fleet_differs():
    # Energy falls in five bins, with an entropy of 1.56: 0.65 of the most there can be.
    assert learner(qscr.QscrLearner).state(SWARM) == "10000"
    assert learner(icra.IcraLearner).state(SWARM) == "16 0 0 0"


@pytest.mark.parametrize(
    ("kind", "count", "equal"),
    [(qscr.QscrLearner, 16, [0.2] * 5), (icra.IcraLearner, 1771, [0.25, 0, 0.25, 0.25, 0.25])],
)
def test_actions_are_distinct_weights_that_add_up_to_one(kind, count, equal):
    assert len(set(kind.actions)) == len(kind.actions) == count
    assert list(kind.actions[0]) == equal
    assert [sum(each) for each in kind.actions] == approx([1] * count)


def test_icra_rewards_stability_and_thrift():
    assert icra.node_reward(report(1, energy=0.75, changes=1)) == approx(0.80930, 1e-4)
    assert icra.node_reward(report(1, energy=0.75, changes=2)) == approx(-0.35836, 1e-4)


def test_wca_weight():
    assert wca.weight([0.5, 0.25, 0.75], 0.8, 0.4) == approx(1.4 + 0.3 + 0.04 + 0.02)


@pytest.mark.parametrize("wrong", [{"speeds": (9, 3)}, {"fixed_weights": (0.5, 0.5, 0.5, 0, 0)}])
def test_a_wrong_setting_is_refused_by_name(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        ClusterSettings(**wrong)
