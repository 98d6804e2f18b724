"""The learned policies, over real cores."""

import numpy as np
import pytest

from cores import Wires, address, in_a_line, make_node
from fanetd.core.links.history import History
from fanetd.core.policies import qtable
from fanetd.core.policies.dqn import Dqn
from fanetd.core.policies.features import NEXT_HOP, describe
from fanetd.core.policies.formula import Formula
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.simulation import Simulation


class Model:
    def __init__(self, answer):
        self.answer, self.batches = answer, []

    def run(self, rows):
        self.batches.append(len(rows))
        return np.asarray(self.answer(rows), np.float32).reshape(-1, 1)


def column(rows, name):
    return rows[:, NEXT_HOP.features.index(name)]


def diamond(a, b):
    return {a, b} not in ({0, 3}, {1, 2})


def path(wires, source, sink):
    hops = [source]
    while hops[-1] != sink and len(hops) <= len(wires.nodes):
        hops.append(wires.nodes[hops[-1]].routes[address(sink)].address - address(0))
    return hops


@pytest.mark.parametrize(("tired", "relay"), [(1, 2), (2, 1)])
def test_a_model_steers_by_a_neighbours_battery(tired, relay):
    model = Model(lambda rows: 0.1 * (1 + 5 * column(rows, "hops")) + 1 - column(rows, "battery"))
    nodes = [make_node(index, policy=Dqn, model=model) for index in range(4)]
    nodes[tired].on_battery(0.2, 0)
    assert path(Wires(*nodes, hears=diamond).run(10), 0, 3) == [0, relay, 3]


def test_all_candidates_go_in_one_batch():
    model = Model(lambda rows: np.ones(len(rows)))
    wires = Wires(*(make_node(index, policy=Dqn, model=model) for index in range(4))).run(10)
    model.batches.clear()
    candidates = wires.nodes[0].protocol.candidates(wires.now)
    assert model.batches == [np.isfinite(candidates.path_cost).sum()] and model.batches[0] > 3


@pytest.mark.parametrize("answer", [-5, 0, 1e30, np.inf, np.nan, "noise"])
def test_no_answer_of_a_model_makes_a_loop_or_loses_a_route(answer):
    noise = np.random.default_rng(1).normal
    model = Model(lambda rows: noise(size=len(rows)) if answer == "noise" else [answer] * len(rows))
    nodes = [make_node(index, policy=Dqn, model=model) for index in range(5)]
    wires = Wires(*nodes, hears=in_a_line).run(10)
    assert path(wires, 0, 4) == [0, 1, 2, 3, 4] and path(wires, 4, 0) == [4, 3, 2, 1, 0]


def test_every_feature_is_bounded_and_comes_alive_in_some_flight():
    seen = []
    loaded = {"traffic": {"packets_per_s": 60}, "energy": {"charge": [0.3, 1]}}
    for name, changes in ("city", {"radio": {"station_counters": True}}), ("busy", loaded):
        flight = Simulation(load_scenario(name, seconds=20, **changes), policy="dqn")
        for now in range(1, 20):
            flight.run_until(now)
            for node in (host.node for host in flight.hosts):
                if candidates := node.protocol.candidates(now):
                    safe = np.flatnonzero(candidates.path_cost < np.inf)
                    seen.append(describe(node, candidates, safe))
    rows = np.concatenate(seen)
    assert np.abs(rows).max() <= 2
    assert [name for name in NEXT_HOP.features if not np.ptp(column(rows, name))] == []


def test_history_counts_the_beacons_heard():
    history = History()
    for missed in 0, 0, 3, 0, 1:  # heard, oldest first: 1 1 0001 1 01
        history.hear(missed)
    assert history.shares_heard(0) == (3 / 4, 5 / 9, 5 / 9)
    assert history.shares_heard(2) == (1 / 4, 5 / 11, 5 / 11)


def test_the_table_learns_that_a_kind_of_link_is_about_to_die():
    is_joined = True
    nodes = [make_node(index, policy=qtable.QTable) for index in range(2)]
    wires = Wires(*nodes, hears=lambda a, b: is_joined).run(30)
    entries = nodes[0].table
    assert entries and max(value for value, _ in entries.values()) < 0.001
    for _ in range(10):
        is_joined = False
        wires.run(5)
        is_joined = True
        wires.run(2)
    assert max(value for value, _ in entries.values()) > 0.01


@pytest.mark.parametrize("policy", [Formula, qtable.QTable, Dqn])
@pytest.mark.parametrize(("tired", "relay"), [(1, 2), (2, 1)])
def test_a_relay_that_is_running_out_is_spared_unless_it_is_the_only_way(policy, tired, relay):
    wires = Wires(*(make_node(index, policy=policy) for index in range(4)), hears=diamond).run(5)

    def drain_for(seconds):
        for _ in range(seconds):
            wires.run(1).nodes[tired].on_battery(0.6 - wires.now / 100, wires.now)

    drain_for(10)
    assert path(wires, 0, 3) == [0, relay, 3]
    wires.hears = lambda a, b: diamond(a, b) and relay not in (a, b)
    drain_for(15)
    assert path(wires, 0, 3) == [0, tired, 3]
