import numpy as np
import pytest

from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.world.channel import Channel
from fanetd_sitl.world.energy import flight_power
from fanetd_sitl.world.paths import best_delivery, best_next_hops


def received_dbm(channel, places, first_tick=0, ticks=1, speed=0.0):
    positions = np.tile(np.array(places, float), (ticks, 1, 1))
    power = channel.power(first_tick, positions, np.full_like(positions, speed / 3**0.5))
    return 10 * np.log10(power + 1e-300) - 85


def channel_of(drones=2, **changes):
    return Channel(load_scenario("rural", drones=drones, **changes), 1)


@pytest.mark.parametrize(
    ("model", "distance", "expected"),
    [
        ("log-distance", 100, 20 - 40.05 - 55),
        ("two-ray", 100, 20 - 40.05 - 40),  # free space, short of the crossover at 402 m
        ("two-ray", 1000, 20 - 120 + 12.04),
    ],
)
def test_path_loss(model, distance, expected):
    level = received_dbm(channel_of(radio={"path_loss": model}), [(0, 0, 2), (distance, 0, 2)])
    assert level[0, 0, 1] == pytest.approx(expected, abs=0.01)


def test_a_building_takes_its_loss_only_from_lines_through_it():
    channel = channel_of(buildings={"count": 1})
    channel.buildings = np.array([[[40, -30, -1000], [60, 30, 100]]], float)
    losses = [
        received_dbm(channel_of(), line)[0, 0, 1] - received_dbm(channel, line)[0, 0, 1]
        for line in (
            [(0, 0, 50), (100, 0, 50)],
            [(0, 0, 101), (100, 0, 101)],
            [(0, 31, 50), (100, 31, 50)],
            [(0, 0, 50), (39, 0, 50)],
        )
    ]
    assert losses == pytest.approx([20, 0, 0, 0])


def test_weak_radios_are_heard_less_but_hear_as_well():
    level = received_dbm(channel_of(radio={"weak_share": 0.5}), [(0, 0, 0), (100, 0, 0)])[0]
    assert sorted([level[0, 1], level[1, 0]]) == pytest.approx([-79.05, -75.05])


def test_shadowing_is_slow_mutual_and_as_deep_as_asked():
    places = [(0, 0, 0), (100, 0, 0)]
    level = received_dbm(channel_of(radio={"shadowing_db": 4}), places, ticks=20_000, speed=10)
    shadow = level[:, 0, 1] + 75.05
    assert np.allclose(level[:, 0, 1], level[:, 1, 0])
    assert shadow.std() == pytest.approx(4, rel=0.1)
    # After 2.5 s the two ends have flown the 50 m over which it decorrelates.
    assert np.corrcoef(shadow[25:], shadow[:-25])[0, 1] == pytest.approx(np.exp(-1), abs=0.1)


def test_faults_has_twelve_blackouts_of_fifteen_seconds_in_the_scored_time():
    faults = Channel(load_scenario("faults"), 1).faults
    assert [(30 <= fault.at_s <= 180, fault.seconds) for fault in faults] == [(True, 15)] * 12


def test_the_bound_is_the_best_product_along_a_path():
    links = np.array([[0, 0.9, 0.5, 0], [0.9, 0, 0.8, 0], [0.5, 0.8, 0, 0], [0, 0, 0, 0]])
    assert best_delivery(links[None])[0, 0].tolist() == pytest.approx([1, 0.9, 0.72, 0])
    assert best_next_hops(links)[0, 1:].tolist() == [1, 1, -1]


def test_flight_takes_least_power_at_a_moderate_speed_and_more_to_climb():
    hover, cruise, fast, climb = flight_power(
        np.array([[0, 0, 0], [10, 0, 0], [30, 0, 0], [0, 0, 10]]), 168.49
    )
    assert (hover, cruise, climb) == pytest.approx((168.49, 126.0, 326.0), abs=0.1)
    assert fast > 2 * hover


def test_a_link_takes_the_channel_of_the_zone_that_holds_its_midpoint():
    channel = channel_of(3, zones=[{"east_m": [0, 1000], "path_loss": "two-ray"}])
    level = received_dbm(channel, [(-40, 0, 100), (60, 0, 100), (-140, 0, 100)])[0, 0]
    assert level[1:] == pytest.approx([20 - 40.05 - 40, 20 - 40.05 - 55], abs=0.01)
