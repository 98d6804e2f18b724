"""Upgrades, crashes, battery pulls and stops, on real kernels."""

import shutil
import signal

import pytest

from swarm_tools import (
    NO_AUTOPILOT,
    QUIET,
    TRIO,
    Stream,
    host_state,
    ip,
    our_routes,
    set_sysctl,
    sysctls,
)

pytestmark = pytest.mark.needs("ip", "ping")


def add_leftovers(node):
    """A route and a pin like the daemon's own, to a node that has since gone."""
    metric = str(ip(node, "route", "show", "proto", "197")[0]["metric"])
    way = ("via", "10.77.0.50", "dev", "mesh0", "onlink")
    node.run("ip", "route", "add", "10.77.0.50", *way, "proto", "197", "metric", metric)
    pin = ("10.77.0.50", "lladdr", "02:00:00:00:00:50", "dev", "mesh0", "protocol", "197")
    node.run("ip", "neighbour", "add", *pin)


def test_upgrading_a_relay_loses_no_packet_and_purges_stale_routes(fly):
    config = dict.fromkeys(range(3), 'routing.accept = ["192.168.7.0/24"]')
    swarm = fly("chain", config=config | {3: 'routing.announce = ["192.168.7.0/24"]'}, **QUIET)
    relay = swarm[1]
    swarm[3].run("ip", "address", "add", "192.168.7.1/24", "dev", "lo")
    swarm.wait_for_path(0, 1, 2, 3)
    swarm.wait_until(lambda: all(swarm[n].next_hop("192.168.7.1") for n in range(3)))
    before = our_routes(relay)

    with Stream(swarm[0], swarm[3], "192.168.7.1") as there, Stream(swarm[3], swarm[0]) as back:
        relay.stop_router(signal.SIGUSR2)
        assert our_routes(relay) == before
        add_leftovers(relay)
        swarm.fly_for(2)
        relay.start_router()
        swarm.wait_until(lambda: relay.status()["prefixes"] and our_routes(relay) == before)

    assert (there.lost, back.lost) == (0, 0)
    assert "10.77.0.50" not in str(ip(relay, "neighbour", "show", "nud", "permanent"))


def test_a_stop_leaves_the_host_as_found_even_after_a_restart_and_a_crash(fly):
    swarm = fly("chain", config=NO_AUTOPILOT, **TRIO)
    relay = swarm[1]
    relay.stop_router()
    hostile = {"all/rp_filter": "1", "mesh0/forwarding": "0", "mesh0/send_redirects": "1"}
    for name, value in hostile.items():
        set_sysctl(relay, name, value)
    relay.run("ip", "route", "add", "10.77.0.200", "dev", "mesh0", "metric", "197")
    relay.run("ip", "neighbour", "add", "10.77.0.1", "lladdr", "02:00:00:00:00:01", "dev", "mesh0")
    found = host_state(relay)
    assert our_routes(relay) == {}

    relay.start_router()
    swarm.wait_for_path(0, 1, 2)
    swarm[0].run("ping", "-c1", "-w20", swarm[2].address)
    running, routes = sysctls(relay), our_routes(relay)
    assert [running[name] for name in hostile] == ["0", "1", "0"]
    assert (running["all/send_redirects"], running["mesh0/accept_redirects"]) == ("0", "0")
    assert running["lo/rp_filter"] == "1"

    for how in (signal.SIGUSR2, signal.SIGKILL):
        relay.stop_router(how)
        assert (sysctls(relay), our_routes(relay)) == (running, routes)
        relay.start_router()
        swarm.wait_until(lambda: len(relay.status()["routes"]) == 2)
    relay.stop_router()
    assert host_state(relay) == found

    # Also if the last process never gets as far as routing.
    relay.start_router()
    swarm.wait_for_path(0, 1, 2)
    relay.kill_router()
    relay.set_interface(up=False)
    relay.start_router()
    swarm.wait_until(lambda: "waiting: mesh0 is down" in relay.log())
    relay.stop_router()
    assert (sysctls(relay), our_routes(relay)) == (found["sysctls"], {})


def test_traffic_goes_round_a_relay_that_stops_or_dies_and_it_rejoins_with_no_state(fly):
    swarm = fly("ladder", **QUIET)

    def relay_in_use():
        there, back = swarm.path(0, 3), swarm.path(3, 0)
        return there and back and swarm[there[1]]

    def is_settled():
        return all(len(swarm[n].status()["routes"]) == 4 for n in range(5)) and relay_in_use()

    relay = swarm.wait_until(is_settled)
    spare = swarm[3 - relay.index]
    relay.stop_router()
    swarm.wait_for_path(0, spare.index, 3)

    relay.start_router()
    swarm.wait_until(is_settled)
    swarm.cut(spare.index)
    spare.kill_router()
    swarm.wait_for_path(0, relay.index, 3)

    # A battery pull: the kernel's tables and the state folder are gone.
    spare.run("ip", "route", "flush", "proto", "197")
    spare.run("ip", "neighbour", "flush", "nud", "permanent", "dev", "mesh0")
    shutil.rmtree(spare.folder / "fanetd")
    swarm.mend(spare.index)
    spare.start_router()
    swarm.wait_until(is_settled)
    swarm[4].run("ping", "-c1", "-w20", spare.address)
