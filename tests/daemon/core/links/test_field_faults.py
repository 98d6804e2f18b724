"""Faults that people who run meshes have met, flown in the simulator."""

import pytest

from cores import hovering
from fanetd.core.status import describe_node
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.simulation import Simulation

TRIANGLE = [(0, 0), (100, 0), (50, 30)]
WITH_AND_WITHOUT_GPS = pytest.mark.parametrize(
    "gps", [{}, {"missing_share": 1}], ids=["gps", "blind"]
)


def state_of_link(simulation, node, neighbour):
    status = describe_node(simulation.hosts[node].node, simulation.now)
    states = {each["address"]: each["state"] for each in status["neighbours"]}
    return states[f"10.77.0.{neighbour + 1}"]


@WITH_AND_WITHOUT_GPS
def test_two_good_hops_beat_one_that_loses_three_frames_in_four(gps):
    lossy = [{"node": 0, "peer": 1, "loss_db": 11.3}]
    result = hovering(TRIANGLE, [[0, 1]], radio={"nakagami_m": 2}, faults=lossy, gps=gps).run()
    assert result.mean_hops > 1.97
    assert result.avoidable_loss < 0.005


@WITH_AND_WITHOUT_GPS
def test_it_leaves_a_link_that_passes_hellos_but_not_full_size_data(gps):
    simulation = hovering(
        [(0, 0), (200, 0), (100, 30)],
        None,
        radio={"large_frame_penalty_db": 6},
        traffic={"flows": [[0, 1]], "packet_bytes": 1400},
        gps=gps,
    )
    result = simulation.run()
    assert (result.mean_hops, result.pdr) == (2, 1)
    assert state_of_link(simulation, 0, 1) == "drops large packets"


@pytest.mark.parametrize("from_s", [0, 10])
def test_a_one_way_link_carries_no_route_and_status_says_why(from_s):
    deaf = [{"node": 0, "peer": 1, "one_way": True, "at_s": from_s}]
    simulation = hovering(TRIANGLE, [[0, 1], [1, 0]], faults=deaf)
    result = simulation.run()
    assert (result.mean_hops, result.pdr) == (2, 1)
    assert state_of_link(simulation, 0, 1) == "one-way: it does not hear us"


@WITH_AND_WITHOUT_GPS
@pytest.mark.parametrize(
    ("radio", "packets_per_s"), [({"nakagami_m": 2}, 10), ({}, 500)], ids=["noise", "load"]
)
def test_two_equal_relays_cause_few_route_changes(radio, packets_per_s, gps):
    diamond = [(0, 0), (140, 40), (140, -40), (280, 0)]
    traffic = {"flows": [[0, 3]], "packets_per_s": packets_per_s, "packet_bytes": 500}
    result = hovering(diamond, None, radio=radio, traffic=traffic, gps=gps, seconds=200).run()
    assert result.route_changes / 3 <= 4
    assert result.avoidable_loss < 0.005


def test_control_airtime_stays_capped_among_50_nodes_in_lossy_range():
    crowd = [(index % 7 * 22, index // 7 * 22) for index in range(50)]
    simulation = hovering(crowd, [[0, 49]], radio={"nakagami_m": 1}, seconds=24, warm_up_s=8)
    result = simulation.run()
    assert result.control_air_ms_per_s < 1.1 * 1000 * simulation.hosts[0].node.budget.share < 4.2
    assert result.avoidable_loss < 0.05


def test_a_configured_airtime_is_kept_where_links_break_all_the_time():
    scenario = load_scenario("city", seconds=90, routing={"airtime_ms_per_s": 0.7})
    assert Simulation(scenario).run().control_air_ms_per_s < 0.75


def outage_after_a_relay_dies(seed, **changes):
    diamond, flows = [(0, 0), (160, 40), (160, -40), (320, 0)], [[0, 3], [3, 0]]
    first = hovering(diamond, flows, seed, seconds=40, **changes)
    first.run_until(29.9)
    death = [{"node": first.next_hops[0][3], "at_s": 30}]
    return (
        hovering(diamond, flows, seed, seconds=40, faults=death, **changes).run().longest_outage_s
    )


def test_traffic_flows_within_a_second_of_a_relay_dying_and_sooner_with_station_counters():
    without = [outage_after_a_relay_dies(seed) for seed in range(12)]
    counted = [
        outage_after_a_relay_dies(seed, radio={"station_counters": True}) for seed in range(12)
    ]
    assert 0 < max(counted) <= 0.4 < max(without) <= 1


@pytest.mark.parametrize(
    ("scenario", "hello_range", "data_range"), [("rural", 230, 230), ("grey", 300, 182)]
)
def test_the_ranges_of_hellos_and_of_data_are_learned_in_flight(scenario, hello_range, data_range):
    simulation = Simulation(scenario, seconds=120)
    simulation.run()
    radios = [describe_node(host.node, simulation.now)["radio"] for host in simulation.hosts]
    for key, true in (("hello_range_m", hello_range), ("data_range_m", data_range)):
        assert sorted(radio[key] for radio in radios)[5] == pytest.approx(true, rel=0.1)
