"""Links that are one-way, saturated or flooded, and hosts that are overloaded."""

import os
import re
import socket
import sys
from pathlib import Path

import pytest

from fanetd.config import DEFAULT_PORT
from fanetd.core.wire.envelope import VERSION, key_id
from fanetd.keys import read_keys
from fanetd.recorder.datagrams import read_datagrams
from fanetd.recorder.frames import describe_frame
from swarm_tools import FANETD, QUIET, TRIANGLE, TRIO, Stream

pytestmark = pytest.mark.needs("ip")

MANUAL = Path(__file__).parents[3] / "docs" / "applications.md"
# Sends `count` datagrams at a steady rate. Each is `head` and then random bytes.
BLAST = """
import os, socket, sys, time
to, head = sys.argv[1], bytes.fromhex(sys.argv[6])
port, rate, size, count = map(int, sys.argv[2:6])
sender = socket.socket(type=socket.SOCK_DGRAM)
sender.setsockopt(socket.SOL_SOCKET, socket.SO_DONTROUTE, bool(head))
started = time.monotonic()
for number in range(count):
    if number % 20 == 0:
        time.sleep(max(0, started + number / rate - time.monotonic()))
    try:
        sender.sendto(head + os.urandom(size - len(head)), (to, port))
    except OSError:
        pass
"""


def blast(node, to, port, rate, size, seconds, head=b""):
    numbers = map(str, (port, rate, size, rate * seconds))
    return node.start(sys.executable, "-ISc", BLAST, to, *numbers, head.hex())


def unheard_hellos(node, capture):
    """Hellos that the node has sent, but that have not been on the air."""
    sent, keys = node.status()["hellos_sent"], tuple(read_keys(node.folder / "swarm.key"))
    with capture.open("rb") as file:
        frames = [describe_frame(each, keys) for each in read_datagrams(file, DEFAULT_PORT)]
    return sent - sum((each["from"], each["kind"]) == (node.address, "hello") for each in frames)


def test_a_one_way_link_is_not_used_and_status_says_why(fly):
    swarm = fly("chain", **TRIANGLE)
    swarm.wait_for_path(0, 1)
    swarm.cut(0, 1, one_way=True)
    swarm.wait_for_path(0, 2, 1)
    swarm.wait_until(
        lambda: re.search(
            r"10\.77\.0\.2 .* one-way: it does not hear us", swarm[0].run(*FANETD, "status").stdout
        )
    )
    swarm.mend(0, 1)
    swarm.wait_for_path(0, 1)


@pytest.mark.needs("nft")
@pytest.mark.skipif(os.geteuid() != 0, reason="the kernel lets only root rewrite packets with nft")
def test_the_manuals_recipe_carries_mavlink_through_saturating_video(fly, tmp_path):
    swarm = fly("chain", **TRIO)
    drone, ground = swarm[0], swarm[2]
    (rules := tmp_path / "priority.nft").write_text(
        re.search(r"```nft\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1].replace("wlan0", "mesh0")
    )
    drone.run("nft", "-f", rules)
    swarm.wait_for_path(0, 1, 2)

    with Stream(drone, ground, port=14550) as mavlink, Stream(drone, ground) as unmarked:
        blast(drone, ground.address, 5600, rate=1500, size=1400, seconds=5).wait(60)

    assert unmarked.lost > 0.05 * unmarked.sent
    assert mavlink.lost < unmarked.lost / 4
    assert swarm.path(0, 2) == [0, 1, 2]


@pytest.mark.needs("tc")
def test_hellos_keep_coming_with_a_full_queue_a_dead_broker_and_a_busy_processor(fly, tmp_path):
    capture = tmp_path / "air.pcap"
    swarm = fly("chain", config={1: 'mqtt.host = "10.77.0.1"'}, pcap=capture, **TRIO)
    relay = swarm[1]
    # A slow radio, with Linux's classic queue in front of it: 1000 packets, or 11 s.
    shaping = ("rate", "1mbit", "burst", "3k", "limit", "1m")
    relay.run("tc", "qdisc", "add", "dev", "mesh0", "root", "handle", "1:", "tbf", *shaping)
    relay.run("tc", "qdisc", "add", "dev", "mesh0", "parent", "1:1", "pfifo_fast")

    # The broker accepts the connection, and never says a word.
    with swarm[0].socket(kind=socket.SOCK_STREAM) as broker:
        broker.bind(("", 1883))
        broker.listen()
        swarm.wait_for_path(0, 1, 2)
        swarm.wait_until(lambda: "ESTAB" in relay.run("ss", "-tn").stdout)
        before, sent = unheard_hellos(relay, capture), relay.status()["hellos_sent"]
        spin = ("timeout", "4", "sh", "-c", "while :; do :; done")
        burners = [relay.start(*spin) for _ in range(min(4, os.cpu_count()))]
        blast(swarm[0], swarm[2].address, 5600, rate=400, size=1400, seconds=4).wait(60)
        assert unheard_hellos(relay, capture) - before <= 2
        assert relay.status()["hellos_sent"] >= sent + 3
        assert re.search(r"backlog \S+ \d{3,}p", relay.run("tc", "-s", "qdisc").stdout)
        for burner in burners:
            burner.wait(60)
    assert relay.status()["send_failures"] == 0
    assert swarm.path(0, 2) == [0, 1, 2]


def test_routing_holds_under_a_flood_of_junk_from_a_node_without_the_key(fly):
    places = [[0, 0, 50], [180, 0, 50], [360, 0, 50], [180, 20, 50]]
    swarm = fly("chain", motion={"positions": places}, radio={"unicast_mbps": 54}, **QUIET)
    relay, stranger = swarm[1], swarm[3]
    stranger.stop_router()
    swarm.wait_for_path(0, 1, 2)
    # The version and key id are public, and make each frame cost a key derivation.
    head = bytes([VERSION, key_id(read_keys(relay.folder / "swarm.key")[0])])

    with Stream(swarm[0], swarm[2]) as stream:
        blast(stranger, relay.address, DEFAULT_PORT, 5000, size=40, seconds=4, head=head).wait(60)

    assert relay.status()["dropped"]["bad_seal"] > 5000
    assert swarm.path(0, 2) == [0, 1, 2]
    assert stream.lost < 0.1 * stream.sent
    assert relay.next_hop(stranger.address) is None
