from itertools import islice

import numpy as np
import pytest

from fanetd.core.motion.tracker import Tracker
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.navigation import Navigation
from fanetd_sitl.world.frame import LocalFrame
from fanetd_sitl.world.motion import TICK_S, plan_flights
from fanetd_sitl.world.world import World

# Per kind: how far past the area a turn may carry it, and its top speed over the set one.
KINDS = {
    "waypoints": (20, 1),
    "gauss-markov": (20, 2),
    "groups": (20, 1.31),
    "survey": (20, 1),
    "orbits": (0, 1),
    "curves": (80, 1),
}


def fly(kind, seed=1, ticks=3000):
    flights = plan_flights(load_scenario("rural", drones=6, motion={"kind": kind}), seed)
    return np.array([list(islice(flight, ticks)) for flight in flights])[:, :, :6]


@pytest.mark.parametrize("kind", KINDS)
def test_a_flight_keeps_its_speed_its_acceleration_and_its_area(kind):
    overshoot, top = KINDS[kind]
    positions, velocities = np.split(fly(kind), 2, axis=2)
    speeds = np.linalg.norm(velocities, axis=2)
    assert speeds.mean() == pytest.approx(13.9, rel=0.12) and speeds.max() < 13.9 * top + 1e-6
    assert np.linalg.norm(np.diff(velocities, axis=1), axis=2).max() < 5 * TICK_S + 1e-9
    flown = (velocities[:, 1:] + velocities[:, :-1]) / 2 * TICK_S
    assert np.diff(positions, axis=1) == pytest.approx(flown, abs=0.001)
    assert (abs(positions - (250, 250, 125)) <= np.add((250, 250, 125), overshoot)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_flight(kind):
    assert (fly(kind, 1, 50) == fly(kind, 1, 50)).all()
    assert (fly(kind, 1, 50) != fly(kind, 2, 50)).any()


def test_a_group_stays_together():
    positions = fly("groups")[:, :, :3]
    assert np.linalg.norm(positions[0] - positions[3], axis=1).max() < 170
    assert np.linalg.norm(positions[0] - positions[1], axis=1).max() > 250


def test_each_survey_keeps_to_its_own_strip():
    east = fly("survey")[:, :, 0]
    assert (east.max(axis=1)[:-1] < east.min(axis=1)[1:]).all()


@pytest.mark.parametrize("name", ["fast", "curves"])
def test_simulated_drones_predict_better_than_constant_velocity(name):
    world = World(load_scenario(name, drones=3), 1)
    trackers, frame = [Tracker() for _ in range(3)], LocalFrame(world.scenario.origin)
    navigation, snapshots = Navigation(world, trackers), list(islice(world.snapshots(), 1200))
    ours, plain = [], []
    for snapshot, later in zip(snapshots[::4], snapshots[15::4], strict=False):
        now, truth = snapshot.tick * TICK_S, later.states[:, :3]
        navigation.report(snapshot, now)
        ours += list(
            [frame.from_ecef(each.forecast(now).position_at(now + 1.5)) for each in trackers]
            - truth
        )
        plain += list(snapshot.measured[:, :3] + 1.5 * snapshot.measured[:, 3:] - truth)
    assert np.linalg.norm(ours, axis=1).mean() < 0.75 * np.linalg.norm(plain, axis=1).mean()
