"""Real cores, their controller and emulated beams, in virtual time."""

from random import Random

import pytest

from fanetd.core.outputs import Send, SetRoute
from fanetd.core.ring.messages import Plan
from fanetd.core.ring.pointing import describe_pointing
from fanetd.core.wire.sections import RING, BadFrame
from fanetd_sitl.addressing import FIRST_ADDRESS
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scenarios.schema import Fault
from fanetd_sitl.sim.simulation import Simulation
from mutation import MUTATIONS as ALL_MUTATIONS
from mutation import mutate

MUTATIONS = ALL_MUTATIONS // 5
PLACES = [[0, 0, 30], [120, 0, 30], [120, 120, 30], [0, 120, 30]]


def hovering(places=PLACES, **changes):
    changes = {
        "drones": len(places),
        "ground": [[60, -50, 2]],
        "motion": {"kind": "fixed", "positions": places},
        "faults": [],
        "traffic": {"flows": [[0, 2]]},
        "warm_up_s": 4,
        "seconds": 30,
    } | changes
    flight = Simulation(load_scenario("ring", **changes))
    flight.run_until(5)
    return flight


def picture(flight):
    return flight.control["ring"].describe(flight.now)


def on_ring(flight):
    return [node for node, radio in enumerate(flight.network.ring.radios) if radio.next_hops]


def test_a_still_swarm_gets_one_plan_which_outlives_the_ground_station():
    flight = hovering()
    aim = describe_pointing(flight.hosts[2].node.ring, flight.now)
    bearings = {aim[end]["peer"]: aim[end]["azimuth_deg"] for end in ("transmit", "receive")}
    assert bearings == pytest.approx({"10.77.0.2": 180, "10.77.0.4": 270}, abs=2)
    flight.run_until(20)
    assert (picture(flight)["state"], picture(flight)["plans"]) == ("up", 1)
    flight.control.stop()
    result = flight.run()
    assert result.pdr == result.ring_share == 1


def test_a_lost_drone_sends_traffic_to_the_mesh_until_the_ring_closes_and_may_return():
    flight = hovering(faults=[{"node": 1, "at_s": 8, "seconds": 10}], traffic={"flows": [[0, 3]]})
    flight.run_until(8.3)
    assert on_ring(flight) == []
    flight.run_until(13)
    assert on_ring(flight) == [0, 2, 3, 4]
    assert picture(flight)["left_out"] == {"10.77.0.2": "silent"}
    result = flight.run()
    assert on_ring(flight) == [0, 1, 2, 3, 4] and picture(flight)["reason"] == "a drone has joined"
    assert result.longest_outage_s <= 0.3 and 0.7 < result.ring_share < 0.95


def test_a_blocked_link_is_planned_around():
    flight = hovering()
    flight.world.channel.faults.append(Fault(node=2, peer=3))
    flight.run_until(20)
    ring = picture(flight)
    assert (ring["state"], len(ring["ring"]), ring["reason"]) == ("up", 5, "a link does not work")
    assert {"10.77.0.3", "10.77.0.4"} not in [{each["from"], each["to"]} for each in ring["links"]]


def test_a_drone_that_flies_out_of_reach_is_left_out_before_its_link_fails(tmp_path):
    rows = [
        f"{time},{node},{x},{y},{z}" for time in (0, 30) for node, (x, y, z) in enumerate(PLACES)
    ]
    rows[-1] = "30,3,-150,270,30"
    (path := tmp_path / "flight.csv").write_text("\n".join(["time_s,node,x_m,y_m,z_m", *rows]))
    flight = hovering(
        motion={"kind": "trace", "file": str(path)},
        radio={"power_dbm": 30},
        gps={"noise_m": 0},
        routing={
            "ring": {"interface": "ring0", "position_error_m": 0, "least_gain": 100}
            | {"channel": {"threshold_db": 62}}
        },
    )
    while picture(flight)["plans"] == 1:
        assert len(on_ring(flight)) == 5 and flight.now < 29
        flight.run_until(flight.now + 0.05)
    assert picture(flight)["reason"] == "a link is about to fail"
    flight.run()
    assert on_ring(flight) == [0, 1, 2, 4]


def test_a_restarted_router_takes_its_place_again():
    flight = hovering()
    flight.hosts[1].boot(flight.now)
    flight.run_until(12)
    assert len(on_ring(flight)) == 5 and picture(flight)["plans"] > 1


def test_moving_drones_send_most_traffic_by_the_ring_and_lose_little():
    result = Simulation(load_scenario("ring", seconds=50), seed=101).run()
    assert result.ring_share > 0.8 and result.pdr > 0.99 and result.longest_outage_s <= 0.5


def test_a_replayed_beat_cannot_hold_a_broken_ring_up():
    flight = hovering()
    node = flight.hosts[0].node
    node.ring.on_timer(flight.now + 0.1)
    beat = next(each for each in node.take_outputs() if isinstance(each, Send))
    after = flight.hosts[beat.to - FIRST_ADDRESS].node
    for _ in range(2):
        after.ring.on_frame(beat.datagram, node.address, flight.now + 0.1)
    assert after.dropped["replayed"] == 1


def test_mutated_messages_are_refused_or_harmless():
    flight, rng = hovering(), Random(1)
    node, controller, now = flight.hosts[0].node, flight.control["ring"], flight.now
    ring, seat = node.ring, node.ring.seat
    before = flight.hosts[seat.members[seat.before].address - FIRST_ADDRESS].node
    plan = Plan(seat.epoch, seat.members, seat.positions).pack(now)
    standing, refused = ring._standing(ring.member, now).pack(now), 0
    for _ in range(MUTATIONS):
        beat = mutate(before.ring.seat.next_beat(5).pack(now), rng)
        ring.on_frame(before.gate.seal({RING: beat}, node.address, now), before.address, now)
        describe_pointing(ring, now)
    assert node.dropped["malformed"] > MUTATIONS / 10
    for step in range(MUTATIONS):
        now += 0.01
        try:
            controller.on_report(FIRST_ADDRESS + step % 5, mutate(standing, rng), now)
            ring.on_plan(mutate(plan, rng), now)
        except BadFrame:
            refused += 1
        if step % 50 == 0:
            controller.on_timer(now)
            controller.describe(now)
        describe_pointing(ring, now)
        routes = [each for each in node.take_outputs() if isinstance(each, SetRoute)]
        assert all(node.accepts(each.prefix) for each in routes)
    assert MUTATIONS / 10 < refused < MUTATIONS
