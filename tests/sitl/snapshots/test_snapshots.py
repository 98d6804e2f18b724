from math import sqrt
from random import Random

import numpy as np
import pytest

from fanetd.core.motion.state import Forecast, link_expiry
from fanetd.core.protocols.vertical.choosers import Shortest
from fanetd.core.protocols.vertical.graph import Graph
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.snapshots.life import Setting, live
from fanetd_sitl.snapshots.swarm import SteppedSwarm, find_links
from fanetd_sitl.snapshots.traffic import Tally, carry
from surveys import pairs, survey_of


def between_two(joules=1e6, moving=None, **energy):
    """A step's 1,000 packets, between two nodes 50 m apart."""
    swarm, tally = SteppedSwarm(load_scenario(Setting().scenario(), energy=energy), 2, 1), Tally()
    swarm.joules[:] = joules
    survey = survey_of([(0, 0), (50, 0)], moving=moving)
    chooser = Shortest(Graph(survey, survey.links), None, Random(1))
    carry(swarm, chooser, np.random.default_rng(1), tally)
    return tally, swarm


@pytest.mark.parametrize(
    ("velocity", "seconds"),
    [((10, 0), 4), ((-10, 0), 16), ((0, 20), 4), ((0, 0), 60), ((0.1, 0), 60)],
)
def test_link_expiry(velocity, seconds):
    """From 60 m, in a range of 100: 40 m outwards, 160 m through the other, or 80 m sideways."""
    links = survey_of([(0, 0), (60, 0)], moving={1: velocity}).links
    assert links.expiry == pytest.approx([seconds])


def test_links_expire_when_the_cores_own_formula_says():
    position, velocity = np.random.default_rng(1).uniform(-50, 50, (2, 12, 3)).astype(np.float32)
    links = find_links(position, velocity, np.full(12, 200, np.float32))
    motions = [Forecast(0, *each, 0) for each in np.hstack([position, velocity]).tolist()]
    ends = zip(links.a, links.b, strict=True)
    expected = [link_expiry(motions[a], motions[b], 200, 0) for a, b in ends]
    assert len(expected) == 66 and links.expiry == pytest.approx(expected, rel=1e-3)


def test_a_link_needs_the_shorter_range_of_its_ends():
    position = np.array([(0, 0, 0), (0, 0, 200), (200, 0, 400)], np.float32)
    links = find_links(position, 0 * position, np.array([100, 300, 500], np.float32))
    assert pairs(links) == {(1, 2)} and links.length == pytest.approx([200 * sqrt(2)])


def test_a_hop_costs_two_joules_to_send_one_to_receive_and_more_by_its_length_squared():
    assert between_two()[0].spent_j == 3000
    tally, swarm = between_two(send_j_per_m2=0.001)
    assert tally.spent_j == pytest.approx(1000 * (3 + 2.5)) == 2e6 - swarm.joules.sum()


def test_packets_sent_after_a_link_expires_are_paid_for_and_lost():
    """The link lasts for 50 m at 100 m/s: a quarter of the 2 s step."""
    tally, _ = between_two(moving={1: (100, 0)})
    assert (tally.delivered, tally.moved_apart, tally.spent_j) == (251, 749, 2251)


def test_an_empty_node_neither_sends_nor_receives():
    tally, swarm = between_two(joules=[1e6, 1])
    assert tally.delivered == 1 and tally.found_empty == tally.hops - 1 > 400
    assert swarm.survey().ids.tolist() == [0]


def test_drones_keep_to_their_planes_and_to_the_top_speed():
    swarm = SteppedSwarm(Setting(top_speed=40).scenario(), 100, 1)
    for _ in range(50):
        swarm.step()
    survey = swarm.survey()
    heights = survey.position[:, 2] + 1000
    assert (np.digitize(heights, [400, 1100]) == survey.plane).all()
    assert survey.speed.min() >= 10 and 39 < survey.speed.max() <= 40


def test_a_life_is_repeatable_and_spends_three_quarters_of_the_batteries():
    life = live(Setting(), "shortest", 1)
    assert life == live(Setting(), "shortest", 1) != live(Setting(), "shortest", 2)
    assert life.has_ended and 75 * 500 < life.tally.spent_j < 100 * 1000


def test_a_swarm_too_sparse_to_drain_is_cut_short():
    life = live(Setting(5, ranges_m=(1, 1, 1)), "shortest", 1)
    assert not life.has_ended and life.connected == 0
