"""Scenarios with planes, and the energy that a hop takes."""

from itertools import islice

import numpy as np
import pytest

from cores import hovering
from fanetd.errors import UserError
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.world.channel import Channel
from fanetd_sitl.world.missions import mission_for
from fanetd_sitl.world.motion import plan_flight
from fanetd_sitl.world.planes import plane_numbers

LOW = {"share": 1, "height_m": [0, 100], "speed": [5, 10], "range_m": 100}
HIGH = {"share": 1, "height_m": [600, 700], "speed": [20, 30], "range_m": 400}


def test_drones_are_divided_by_share():
    planes = load_scenario("vertical").planes
    assert np.bincount(plane_numbers(planes, 40)).tolist() == [8, 14, 18]
    assert np.bincount(plane_numbers(planes, 1000)).tolist() == [200, 350, 450]


def test_a_drone_keeps_to_its_planes_heights_and_speeds_and_its_mission_agrees():
    scenario = load_scenario("rural", drones=2, planes=[LOW, HIGH], motion={"acceleration": 20})
    for drone, plane in enumerate([LOW, HIGH]):
        states = np.array(list(islice(plan_flight(scenario, 1, drone), 1000)))
        speed = np.median(np.linalg.norm(states[:, 3:6], axis=1))
        assert plane["speed"][0] <= speed <= plane["speed"][1]
        assert plane["height_m"][0] - 10 < states[:, 2].min()
        assert states[:, 2].max() < plane["height_m"][1] + 10
        assert mission_for(scenario, 1, drone).items[2].params[1] == pytest.approx(speed)


@pytest.mark.parametrize(
    ("metres", "heard"),
    [(99, [True, True]), (101, [False, True]), (399, [False, True]), (401, [False, False])],
)
def test_each_plane_is_heard_as_far_as_its_own_range(metres, heard):
    channel = Channel(load_scenario("rural", drones=2, planes=[LOW, HIGH]), 1)
    places = np.array([[[0, 0, 50.0], [metres, 0, 50]]])
    power = channel.power(0, places, np.zeros_like(places))[0]
    assert [power[0, 1] >= 1, power[1, 0] >= 1] == heard


@pytest.mark.parametrize(
    "change", [{"motion": {"kind": "orbits"}}, {"radio": {"path_loss": "two-ray"}}]
)
def test_planes_refuse_what_they_cannot_do(change):
    with pytest.raises(UserError, match="`planes"):
        load_scenario("rural", planes=[LOW], **change)


def test_a_hop_costs_more_by_the_square_of_its_length():
    energy = {"transmit_w": 0, "listen_w": 0, "send_j": 2, "receive_j": 1, "send_j_per_m2": 1e-4}
    flight = hovering([(0, 0), (200, 0)], [[0, 1]], seconds=10, warm_up_s=5, energy=energy)
    result = flight.run()
    assert result.radio_energy_j / result.delivered == pytest.approx(2 + 4 + 1, rel=0.03)
