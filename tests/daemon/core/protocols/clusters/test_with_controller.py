import pytest

from fanetd.core.protocols.clusters.learning import FIRST_ORDER_S
from fanetd_sitl import Simulation, load_scenario


def chain(name, **clusters):
    motion = {"kind": "fixed", "positions": [[180 * hops, 0, 50] for hops in range(1, 5)]}
    scenario = load_scenario(
        "rural",
        motion=motion,
        ground=[[0, 0, 50]],
        seconds=40,
        warm_up_s=15,
        traffic={"flows": [[3, 4], [4, 3]], "packets_per_s": 5},
        routing={"clusters": {"epoch_s": 2} | clusters},
    )
    return Simulation(scenario, protocol=name)


@pytest.mark.parametrize("name", ["qscr", "icra"])
def test_drones_take_the_learned_weights_and_route_on_when_the_controller_is_lost(name):
    flight = chain(name)
    learner, furthest = flight.control[name], flight.hosts[3].node.protocol
    learner.exploration = 1.0
    flight.run_until(FIRST_ORDER_S + 12.5)
    assert learner.updates >= 3
    assert furthest.weights == learner.actions[learner.action] != learner.actions[0]
    assert furthest.warnings(flight.now) == []

    flight.control.stop()
    result = flight.run()
    assert result.pdr > 0.97 and result.mean_hops == 4
    assert furthest.weights == learner.actions[learner.action]
    assert "no controller" in furthest.warnings(flight.now)[0]
    assert (furthest.election.opened_at > 35) == (name == "qscr")


def test_reports_and_orders_are_counted_as_control_airtime():
    steered, unsteered = chain("icra"), chain("icra")
    unsteered.control.stop()
    extra = steered.run().control_air_ms_per_s - unsteered.run().control_air_ms_per_s
    # Every 2 s, five nodes send an order of 116 bytes at 6 Mbit/s, and reports of 149 bytes
    # make ten hops at 12: 1.77 ms before preambles and acknowledgements, or 0.18 ms/s a node.
    assert 0.18 < extra < 0.36


def test_fixed_weights_need_no_controller():
    flight = chain("qscr", fixed_weights=[0.6, 0.1, 0.1, 0.1, 0.1])
    flight.run_until(12)
    assert flight.control.desk.by_name == {}
    assert flight.hosts[3].node.protocol.warnings(flight.now) == []
    assert flight.next_hops[3][4] == 2
