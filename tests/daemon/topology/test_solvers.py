"""Every solver against trying every ring, and against each other where that is too many."""

import re
from itertools import permutations

import numpy as np
import pytest

from fanetd.errors import UserError
from fanetd.topology.channel import Channel
from fanetd.topology.obstacles import Obstacle
from fanetd.topology.planner import largest_ring, plan_ring
from fanetd.topology.rings import distances, total, worst
from fanetd.topology.solvers.choice import MOST_DRONES, choose_solver, default_solver
from fanetd.topology.solvers.exact import exact
from fanetd.topology.solvers.local import local_search
from fanetd_sitl.world.scatter import scatter

EVERY_RING = np.array([(0, *rest) for rest in permutations(range(1, 8))])


def costs_of(drones, number, spread=1.0):
    return Channel().costs(distances(scatter(drones, 500, number) * spread))


def costs_at(*places):
    return Channel().costs(distances(np.array(places, float)))


def test_the_channel_gives_the_figures_worked_out_from_the_paper():
    metres = np.array([100.0, 500.0, 1000.0])
    assert Channel().sinr_db(metres) == pytest.approx([74.95, 48.76, 27.48], abs=0.01)
    assert Channel().rate_gbps(metres) == pytest.approx([12.45, 8.10, 4.57], abs=0.01)
    assert Channel().reach_m() == pytest.approx(1884, abs=1)
    assert Channel(rain_db_per_km=0).sinr_db(metres)[2] == pytest.approx(27.48 + 16.27, abs=0.01)
    assert Channel(max_rate_gbps=5).rate_gbps(metres) == pytest.approx([5, 5, 4.57], abs=0.01)


@pytest.mark.parametrize("solver", [exact, local_search])
def test_both_objectives_match_trying_every_ring_even_where_links_are_missing(solver):
    impossible = 0
    for number in range(40):
        costs = costs_of(8, number, spread=1 + number % 2 * 2.3)
        links = costs[EVERY_RING, np.roll(EVERY_RING, 1, 1)]
        sums, worsts = links.sum(1), links.max(1)
        cheapest, strongest = (plan_ring(costs, each, solver) for each in ("sum", "bottleneck"))
        if sums.min() == np.inf:
            impossible += 1
            assert isinstance(cheapest, Obstacle) and cheapest.out_of_reach
            continue
        assert total(costs, cheapest) == pytest.approx(sums.min(), rel=1e-7, abs=0)
        assert worst(costs, strongest) == worsts.min()
        least = sums[worsts == worsts.min()].min()
        assert total(costs, strongest) == pytest.approx(least, rel=1e-7, abs=0)
    assert 0 < impossible < 20


def test_at_40_drones_nothing_beats_exact_and_the_network_helps_the_beam():
    swarms, gaps = [costs_of(40, number) for number in range(8)], {}
    least = np.array([total(costs, exact(costs)) for costs in swarms])
    for name in MOST_DRONES.keys() - {"exact"}:
        rings = [*map(choose_solver(name, 40), swarms)]
        assert all(sorted(ring) == list(range(40)) for ring in rings)
        gaps[name] = np.array([*map(total, swarms, rings)]) / least - 1
        assert gaps[name].min() > -1e-9
    assert gaps["local"].mean() < 0.005
    assert np.median(gaps["wavegan"]) < 0.005  # its rare bad rings make a mean of eight luck
    assert gaps["wavegan"].mean() < min(gaps["beam"].mean(), gaps["greedy"].mean()) / 2


@pytest.mark.parametrize("name", MOST_DRONES)
def test_tiny_swarms_and_drones_in_one_place_get_a_ring(name):
    for drones in range(1, 7):
        for costs in (costs_of(drones, 0), costs_at(*[(0, 0, 0)] * drones)):
            ring = plan_ring(costs, "bottleneck", choose_solver(name, drones))
            assert sorted(ring) == list(range(drones))


@pytest.mark.parametrize(
    ("places", "reason", "kept"),
    [
        ([(0, 0), (100, 0), (0, 100), (9000, 0)], "d cannot reach the rest", 3),
        ([(0, 0), (-900, 0), (-900, 100), (1800, 0)], "d can reach only one other", 3),
        ([(0, 0), (-1500, 0), (-1500, 99), (1500, 0), (1500, 99)], "d, e .* only through a", 3),
        ([(0, 0), (1500, 0), (3000, 0)], "a, c can reach only one other", 2),
        ([(0, 0), (5000, 0)], "b cannot reach", 0),
    ],
)
def test_without_a_ring_the_culprits_are_named_and_the_rest_can_form_one(places, reason, kept):
    costs = costs_at(*places)
    assert re.match(reason, plan_ring(costs, "sum", local_search).explain("abcde"))
    ring = largest_ring(costs, "sum", local_search)
    assert len(ring) == kept and total(costs, ring) < np.inf


def test_a_well_connected_swarm_may_still_have_no_ring():
    costs = np.full((5, 5), np.inf)
    costs[:2, 2:] = costs[2:, :2] = 1
    assert "has gaps" in plan_ring(costs, "sum", exact).reason
    assert len(largest_ring(costs, "sum", local_search)) >= 2


def test_limits_of_size_and_time():
    assert (default_solver(50), default_solver(100)) == ("exact", "local")
    with pytest.raises(UserError, match="at most 300 drones"):
        choose_solver("exact", 301)
    with pytest.raises(UserError, match="run out of time"):
        choose_solver("exact", 20, seconds=0)(costs_of(20, 0))
