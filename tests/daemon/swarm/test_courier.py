"""The courier on real daemons, disks and ports."""

import sys
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import pytest

from fanetd.host.courier.messages import unpack_answer, unpack_delivery
from swarm_tools import FANETD, NO_AUTOPILOT, QUIET

pytestmark = pytest.mark.needs("ip")

CLIENT = sys.executable, Path(__file__).parents[3] / "examples/courier_client.py"
DRONE, FERRY, DEPOT = range(3)
LINE = {"motion": {"positions": [[300, 0, 20], [150, 0, 20]]}, "ground": [[0, 0, 2]]}
SMALL_STORE = "[routing.courier]\nstore_mb = 0.05"


def post(node, datagrams):
    """The verdict on each."""
    with node.socket() as courier:
        courier.settimeout(10)
        for datagram in datagrams:
            courier.sendto(datagram, ("127.0.0.1", 6738))
        answers = [unpack_answer(courier.recv(4096)) for _ in datagrams]
    return {datagram: verdict for verdict, datagram in answers}


def receive(depot, quiet_s):
    depot.settimeout(quiet_s)
    with suppress(TimeoutError):
        while True:
            datagram, courier = depot.recvfrom(4096)
            delivery = unpack_delivery(datagram)
            depot.sendto(delivery.heading, courier)
            yield delivery


def held(node):
    return node.status()["courier"]["parcels"]


def crash(swarm, index, parcels):
    swarm[index].kill_router()
    restart(swarm, index, parcels)


def restart(swarm, index, parcels):
    swarm[index].start_router()
    swarm.wait_until(lambda: is_ready(swarm[index]))
    assert held(swarm[index]) == parcels


def is_ready(node):
    return "waiting for its disk" not in str(node.status()["warnings"])


def test_what_is_accepted_crosses_a_partition_and_crashes_and_is_delivered_once(fly):
    swarm = fly(router="q-proposed", config=SMALL_STORE, **LINE, **QUIET)
    drone, ferry, depot = swarm.nodes
    swarm.wait_for_path(DRONE, FERRY, DEPOT)
    swarm.wait_until(lambda: all(map(is_ready, swarm.nodes)))
    swarm.cut(FERRY)

    verdicts = post(drone, [bytes([each]) * 744 for each in range(60)] + [bytes(1181)])
    assert list(verdicts.values()).count("full") == 10 and verdicts[bytes(1181)] == "too long"
    accepted = sorted(each for each in verdicts if verdicts[each] == "accepted")
    assert "holds 50" in drone.run(*FANETD, "status").stdout

    # While its store cannot be opened it takes nothing, and says why.
    drone.kill_router()
    store, aside = drone.folder / "fanetd", drone.folder / "aside"
    aside.mkdir()
    for file in list(store.glob("courier.db*")):
        file.rename(aside / file.name)
    (store / "courier.db").mkdir()
    drone.start_router()
    swarm.wait_until(lambda: "cannot use /run/fanetd/courier.db" in str(drone.status()["warnings"]))
    assert post(drone, [b"more"]) == {b"more": "no disk"}
    drone.kill_router()
    (store / "courier.db").rmdir()
    for file in list(aside.iterdir()):
        file.rename(store / file.name)
    restart(swarm, DRONE, 50)

    # The ferry is never in touch with both, and takes no more than its share.
    swarm.mend(FERRY)
    swarm.cut(FERRY, DEPOT)
    swarm.wait_until(lambda: held(ferry) > 30 and held(ferry) + held(drone) == 50)
    swarm.cut(FERRY, DRONE)
    swarm.fly_for(1)
    swarm.mend(FERRY, DEPOT)
    swarm.wait_until(lambda: not held(ferry))
    assert "no application listens on port 6739" in str(depot.status()["warnings"])
    crash(swarm, DEPOT, 50 - held(drone))

    with depot.socket() as application:
        application.bind(("127.0.0.1", 6739))
        deliveries = []
        swarm.mend(FERRY, DRONE)
        swarm.wait_until(
            lambda: deliveries.extend(receive(application, 0.2)) or len(deliveries) >= 50
        )
        swarm.wait_until(lambda: not any(map(held, swarm.nodes)))
        swarm.fly_for(1)
        crash(swarm, DEPOT, 0)
        deliveries += receive(application, 1)
    assert sorted(each.payload for each in deliveries) == accepted
    assert {(str(each.sender), each.hops) for each in deliveries} == {(drone.address, 2)}


def test_the_lab_scores_carried_traffic_and_the_record_of_it_replays(fly):
    swarm = fly(
        traffic={"flows": "to-ground", "carried_for_s": 6, "packets_per_s": 5},
        faults=[{"node": DEPOT, "at_s": 4, "seconds": 3}],
        seconds=13,
        warm_up_s=4,
        config={DEPOT: "state_dir = '/run/fanetd'"},
        **LINE,
    )
    swarm.fly_for(8)
    replay = swarm[DEPOT].run(*FANETD, "decode", "/run/fanetd/flight", "--key-file=/run/swarm.key")
    assert "the same decisions" in replay.stderr and "differ" not in replay.stderr
    result = swarm.wait_for_landing()
    assert result.delivered == result.generated == 30
    assert result.mean_hops >= 1.5 and result.latency_mean_ms > 1000
    assert result.transmissions_per_delivery > 0


def test_the_example_client_sends_and_receives_and_other_traffic_is_not_held(fly):
    drones = dict.fromkeys((DRONE, FERRY), f"{NO_AUTOPILOT}\n[routing.courier]")
    swarm = fly(config=drones | {DEPOT: "[routing.courier]"}, **LINE, **QUIET)
    swarm.wait_for_path(DRONE, FERRY, DEPOT)
    swarm.wait_until(lambda: is_ready(swarm[DRONE]))
    swarm.cut(DEPOT)
    with swarm[DRONE].socket() as pilot, swarm[DEPOT].socket() as vehicle:
        vehicle.bind(("", 7000))
        pilot.sendto(b"a command", (swarm[DEPOT].address, 7000))
        swarm[DRONE].set_interface(up=False)
        sender = swarm[DRONE].start(*CLIENT, "send", stdin=PIPE)
        sender.communicate("smoke at the fence\n", timeout=30)
        assert sender.returncode == 0
        swarm[DRONE].set_interface(up=True)
        receiver = swarm[DEPOT].start(*CLIENT, "receive", stdout=PIPE)
        swarm.fly_for(1)
        swarm.mend(DEPOT)
        swarm.wait_until(lambda: swarm[DEPOT].status()["courier"]["counts"]["delivered"])
        assert receiver.stdout.readline() == f"{swarm[DRONE].address} smoke at the fence\n"
        vehicle.setblocking(False)
        with pytest.raises(BlockingIOError):
            vehicle.recv(100)
