"""Payload subnets and a ground node's uplink, across real kernels."""

import subprocess

import pytest

from swarm_tools import FANETD, NO_AUTOPILOT, TRIO, our_routes, sysctls

pytestmark = pytest.mark.needs("ip", "ping")

CONFIG = {
    0: """
        routing.announce = ["192.168.7.0/24"]
        routing.accept = ["0.0.0.0/0", "192.168.0.0/16"]
    """,
    1: 'routing.accept = ["0.0.0.0/0", "192.168.0.0/16"]',
    2: """
        routing.announce = ["0.0.0.0/0", "192.168.1.0/25", "172.16.0.0/16"]
        routing.accept = ["192.168.7.0/24"]
    """,
}


def attach_host(node, interface, network):
    """Another machine, at .2 on a cable from the node's .1. Returns a prefix for its commands."""
    holder = node.start(
        "unshare", "-n", "sh", "-c", "echo $$; exec sleep 600", stdout=subprocess.PIPE
    )
    pid = holder.stdout.readline().strip()
    there = ("nsenter", f"--net=/proc/{pid}/ns/net")
    node.run("ip", "link", "add", interface, "up", "type", "veth", "peer", "eth0", "netns", pid)
    node.run("ip", "address", "add", f"{network}.1/24", "dev", interface)
    node.run(*there, "ip", "link", "set", "eth0", "up")
    node.run(*there, "ip", "address", "add", f"{network}.2/24", "dev", "eth0")
    node.run(*there, "ip", "route", "add", "default", "via", f"{network}.1")
    return there


def test_a_payload_reaches_the_uplink_and_no_foreign_route_is_outranked(fly):
    swarm = fly("chain", config={n: f"{NO_AUTOPILOT}\n{CONFIG[n]}" for n in CONFIG}, **TRIO)
    drone, relay, ground = swarm.nodes
    camera = attach_host(drone, "payload0", "192.168.7")
    attach_host(ground, "uplink0", "198.51.100")
    ground.run("ip", "route", "add", "default", "via", "198.51.100.2")

    swarm.wait_until(
        lambda: not drone.run(*camera, "ping", "-c1", "-W1", "198.51.100.2", check=False).returncode
    )
    # Only what is both announced and accepted: not 172.16.0.0/16, nor the uplink's own subnet.
    outside_mesh = {to for to in our_routes(drone) if not to.startswith("10.77.")}
    assert outside_mesh == {"default", "192.168.1.0/25"}
    assert (
        "172.16.0.0/16 is announced, but this host has no route to it"
        in ground.status()["warnings"]
    )

    # LTE with NetworkManager's worst metric, on the subnet that an ssh client is on.
    attach_host(drone, "lte0", "192.168.1")
    drone.run("ip", "route", "add", "default", "via", "192.168.1.2", "metric", "20700")
    swarm.wait_until(lambda: drone.next_hop("192.168.1.9") == "192.168.1.9")
    assert drone.next_hop("203.0.113.9") == "192.168.1.2"
    assert sysctls(drone)["lte0/forwarding"] == "0"
    shown = drone.run(*FANETD, "status").stdout
    assert "192.168.1.0/25 is not installed: it would outrank" in shown
    assert ["0.0.0.0/0", relay.address] in [line.split() for line in shown.splitlines()]

    drone.run("ip", "link", "delete", "lte0")
    swarm.wait_until(lambda: drone.next_hop("192.168.1.9") == relay.address)
    assert drone.next_hop("203.0.113.9") == relay.address

    ground.stop_router()
    swarm.wait_until(lambda: "default" not in our_routes(drone))
    assert sysctls(ground)["uplink0/forwarding"] == "0"
