"""Planes, clusters, gateways and next hops, on swarms small enough to work out on paper."""

from math import log
from random import Random

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from fanetd.core.protocols.vertical.choosers import CHOOSERS, Chooser
from fanetd.core.protocols.vertical.features import features
from fanetd.core.protocols.vertical.graph import UNREACHABLE, Graph
from fanetd.core.protocols.vertical.planes import PlaneChoice
from fanetd.core.protocols.vertical.planner import NO_HOP, Duty, Planner, next_hops
from fanetd.core.protocols.vertical.settings import PLANES, VerticalSettings
from fanetd.errors import UserError
from fanetd.inference.loading import load_model
from fanetd_sitl.scenarios.load import load_scenario
from surveys import pairs, survey_of

DIAMOND = [(0, 0), (70, 40), (70, -40), (140, 0)]


def planes_at(speeds, **settings):
    """After 6 s at each speed in turn."""
    choice, planes = PlaneChoice(VerticalSettings(**settings)), []
    for step, speed in enumerate(speeds):
        for second in range(6):
            choice.observe(speed, 6.0 * step + second)
        planes.append(PLANES[choice.plane])
    return planes


def choose(survey, policy, at=0, to=3):
    chooser = CHOOSERS[policy]
    model = load_model(chooser.model_kind) if chooser.model_kind else None
    graph = Graph(survey, survey.links)
    return next_hops(chooser(graph, model, Random(1)), np.array([at]), np.array([to]))[0][0]


def scattered(seed, count=70):
    rng = np.random.default_rng(seed)
    return survey_of(
        rng.uniform(0, 650, (count, 2)), plane=rng.integers(3, size=count), energy=rng.random(count)
    )


def test_a_drone_starts_in_the_plane_of_its_speed():
    first = [planes_at([speed])[0] for speed in (0, 33, 34, 66, 67)]
    assert first == ["femto", "femto", "pico", "pico", "macro"]


def test_it_changes_plane_only_a_tenth_past_the_limit():
    """The limit of 33.3 m/s is then 36.63 on the way up, and 29.97 on the way down."""
    assert planes_at([20, 36.5, 36.7, 30.1, 29.9]) == ["femto", "femto", "pico", "pico", "femto"]


def test_the_plane_and_its_limits_can_be_set():
    assert planes_at([0, 90], plane="pico") == ["pico", "pico"]
    assert planes_at([3, 8, 15], speed_limits=(5, 10)) == list(PLANES)
    with pytest.raises(UserError, match="`speed_limits` must rise"):
        load_scenario("rural", routing={"vertical": {"speed_limits": [10, 5]}})


def test_the_node_of_highest_degree_is_head_and_members_take_the_nearest():
    """Node 1 hears four and node 5 three. Node 4 hears both, and is nearer to 5."""
    places = [(-60, 60), (0, 0), (-60, -60), (-90, 0), (90, 0), (160, 0), (220, 60), (220, -60)]
    assert Planner().lay_out(survey_of(places)).heads.tolist() == [1, 1, 1, 1, 5, 5, 5, 5]


def test_a_cluster_never_spans_planes():
    layout = Planner().lay_out(survey_of([(0, 0), (10, 0), (20, 0), (30, 0)], plane=[0, 1, 0, 1]))
    assert layout.heads.tolist() == [0, 1, 0, 1]


def test_heads_merge_after_five_seconds_in_range_and_the_larger_cluster_stays():
    planner = Planner()
    apart = [(0, 0), (10, 0), (500, 0), (510, 0), (520, 0)]
    together = [(0, 0), (10, 0), (60, 0), (70, 0), (80, 0)]
    assert planner.lay_out(survey_of(apart)).heads.tolist() == [0, 0, 2, 2, 2]
    for time in (2, 4, 6.9):
        assert planner.lay_out(survey_of(together, time)).heads.tolist() == [0, 0, 2, 2, 2]
    assert planner.lay_out(survey_of(together, 7)).heads.tolist() == [2] * 5


def test_a_cluster_splits_past_twenty_members_and_does_not_merge_again():
    planner = Planner()
    assert set(planner.lay_out(survey_of([(x, 0) for x in range(21)])).heads) == {0}
    for time in range(2, 20, 2):
        heads = planner.lay_out(survey_of([(x, 0) for x in range(24)], time)).heads
        assert len(set(heads)) == 2 and np.bincount(heads).max() <= 21


# Heads 0 and 1, each with a member at its back. Members 2 and 3 face 4 and 5.
FACING = [(0, 0), (210, 0), (60, 55), (60, -55), (150, 55), (150, -55), (-90, 0), (300, 0)]


@pytest.mark.parametrize(("leaving", "kept", "unused"), [(2, (3, 5), (2, 4)), (3, (2, 4), (3, 5))])
@pytest.mark.parametrize(
    ("planes", "duty"), [(0, Duty.GATEWAY), ([0, 1, 0, 0, 1, 1, 0, 1], Duty.VERTICAL_GATEWAY)]
)
def test_the_link_that_lasts_longest_joins_two_clusters(leaving, kept, unused, planes, duty):
    survey = survey_of(FACING, plane=planes, moving={leaving: (-1, 0)})
    layout = Planner().lay_out(survey)
    assert layout.heads.tolist() == [0, 1, 0, 0, 1, 1, 0, 1]
    assert pairs(survey.links) - pairs(layout.graph.links) == {unused}
    assert np.flatnonzero(layout.duties == duty).tolist() == list(kept)


def test_within_a_plane_fewer_nodes_between_the_heads_beat_a_longer_life():
    """Node 2 hears head 1 itself for 10 s, while the link from 3 to 4 lasts for ever."""
    places = [(0, 0), (170, 0), (80, 0), (40, -85), (130, -85)]
    backs = [(-90, 0), (-50, 80), (260, 0), (220, 80)]
    planner = Planner()
    planner.lay_out(survey_of([(0, 0), (500, 0)]))
    layout = planner.lay_out(survey_of(places + backs, moving={2: (-1, 0)}))
    assert np.flatnonzero(layout.duties == Duty.GATEWAY).tolist() == [2]
    assert (3, 4) not in pairs(layout.graph.links)


def test_without_the_central_controller_each_plane_keeps_its_own_paths():
    survey = survey_of(FACING, plane=[0, 1, 0, 0, 1, 1, 0, 1])
    assert Planner().lay_out(survey).graph.hops[6, 7] == 5
    hops = Planner().lay_out(survey, central=False).graph.hops
    assert [hops[6, 2], hops[4, 7], hops[6, 7]] == [2, 2, UNREACHABLE]


def test_hops_and_cheapest_paths_agree_with_scipy():
    survey = scattered(1)
    graph, toll, joined = Graph(survey, survey.links), 2 - survey.energy, np.zeros((70, 70))
    joined[survey.links.a, survey.links.b] = joined[survey.links.b, survey.links.a] = 1
    hops = shortest_path(joined)
    assert np.isinf(hops).any() and hops[np.isfinite(hops)].max() > 6
    assert (graph.hops == np.minimum(hops, UNREACHABLE)).all()
    assert graph.cheapest(toll) == pytest.approx(shortest_path(joined * toll) + toll[:, None], 1e-3)


class Perverse(Chooser):
    def values(self, choices):
        return np.where(choices.node % 5, choices.hops, np.nan).astype(np.float32)


@pytest.mark.parametrize("chooser", [Perverse, CHOOSERS["random"]])
@pytest.mark.parametrize("seed", [1, 2])
def test_every_packet_with_a_path_arrives_whatever_is_chosen(chooser, seed):
    graph = Planner().lay_out(scattered(seed)).graph
    at, to = np.nonzero((graph.hops > 0) & (graph.hops < UNREACHABLE))
    assert len(at) > 1000
    for _ in range(graph.size):
        at = next_hops(chooser(graph, None, Random(seed)), at, to)[0]
        assert NO_HOP not in at
        at, to = at[at != to], to[at != to]
    assert not len(at)


def test_the_features_of_a_candidate():
    """It is 60 m off and leaves at 10 m/s, so its link has 4 s. It is one hop from the end."""
    state = {"plane": [0, 1, 2], "energy": [1, 0.3, 1], "speed": [0, 45, 0], "queue": [0, 0.2, 0]}
    survey = survey_of([(0, 0), (60, 0), (150, 0)], moving={1: (10, 0)}, **state)
    (row,) = features(Graph(survey, survey.links).choices(np.array([0]), np.array([2])))
    assert row == pytest.approx([0.45, 0.3, 0.2, 0.5, 1 / 5, 1, log(5) / log(61), 60 / 500])


@pytest.mark.parametrize(("speed", "relay"), [(49, 1), (51, 2)])
def test_optimal_weighs_a_hundred_metres_a_second_as_an_empty_battery(speed, relay):
    survey = survey_of(DIAMOND, speed=[0, speed, 0, 0], energy=[1, 1, 0.5, 1])
    assert choose(survey, "optimal") == relay


@pytest.mark.parametrize(("bad", "good"), [(1, 2), (2, 1)])
def test_the_shipped_network_shuns_a_drained_relay_and_a_link_about_to_break(bad, good):
    energy = np.where(np.arange(4) == bad, 0.02, 0.9)
    assert choose(survey_of(DIAMOND, speed=20, energy=energy), "dqn") == good
    assert choose(survey_of(DIAMOND, speed=20, moving={bad: (40, 0)}), "dqn") == good


@pytest.mark.parametrize("policy", CHOOSERS)
def test_every_policy_delivers_to_a_neighbour_and_has_no_hop_to_a_stranger(policy):
    survey = survey_of([(0, 0), (30, 10), (30, -10), (60, 0), (900, 0)], speed=20, energy=0.8)
    assert [choose(survey, policy, to=to) for to in (3, 4, 0)] == [3, NO_HOP, NO_HOP]
