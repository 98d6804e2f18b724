"""What other programs and the hardware do to the host under a running daemon."""

import shlex
import socket
from contextlib import contextmanager

import pytest

from fanetd.errors import UserError
from fanetd_sitl.addressing import link_address
from fanetd_sitl.testing import start_swarm
from swarm_tools import (
    FANETD,
    NO_AUTOPILOT,
    TRIANGLE,
    TRIO,
    host_state,
    ip,
    our_routes,
    set_sysctl,
    sysctls,
)

pytestmark = pytest.mark.needs("ip", "ping")

RUN = shlex.join([*FANETD, "run", "--config=/run/fanetd.toml"])
AUTOPILOT = "--mavlink=udpin:127.0.0.1:14550"
# The daemon's wall clock is years behind, and jumps by years whenever it is read.
WILD_CLOCK = """
import itertools, time
years = itertools.cycle([0, 60, 3])
time.time = lambda: next(years) * 3.15e7
time.time_ns = lambda: int(time.time() * 1e9)
from fanetd.cli import main
main()
"""
FRAGILE_POLICY = """
import os
from fanetd.core.policies.formula import Formula

class Fragile(Formula):
    def score(self, candidates):
        os.stat(__file__)
        return super().score(candidates)
"""


@pytest.fixture(scope="module")
def trio():
    with start_swarm("chain", config=NO_AUTOPILOT, **TRIO) as swarm:
        yield swarm


@pytest.fixture
def swarm(trio):
    wait_for_relaying(trio)
    return trio


def wait_for_relaying(swarm):
    swarm.wait_for_path(0, 1, 2)
    swarm.wait_until(
        lambda: not swarm[0].run("ping", "-c1", "-W1", swarm[2].address, check=False).returncode
    )


@contextmanager
def router_replaced(node, *command):
    node.stop_router()
    router = node.start(*command)
    try:
        yield router
    finally:
        router.terminate()
        router.wait(30)
        node.start_router()


def complaint(node):
    try:
        node.status()
    except UserError as error:
        return str(error)
    return ""


def test_the_interface_goes_down_and_up(swarm):
    relay = swarm[1]
    relay.set_interface(up=False)
    swarm.wait_until(lambda: "mesh0 is down" in complaint(relay))
    relay.set_interface(up=True)
    wait_for_relaying(swarm)
    assert len(ip(relay, "neighbour", "show", "nud", "permanent")) == 2
    assert "mesh0 is back" in relay.log()


def test_the_interface_is_absent_at_boot_and_returns_with_a_new_index(swarm):
    relay, address = swarm[1], f"{swarm[1].address}/24"

    def plug_in_radio():
        # A bridge over the lab's own interface can be deleted and made again.
        relay.run("ip", "link", "add", "radio0", "address", mac, "up", "type", "bridge")
        relay.run("ip", "link", "set", "mesh0", "master", "radio0")
        relay.run("ip", "address", "add", address, "dev", "radio0")

    mac = link_address(1).hex(":")
    with router_replaced(relay, "sh", "-c", f"exec {RUN} --interface=radio0"):
        relay.run("ip", "address", "flush", "mesh0")
        for _ in range(2):
            swarm.wait_until(lambda: "there is no interface radio0" in complaint(relay))
            plug_in_radio()
            wait_for_relaying(swarm)
            relay.run("ip", "link", "delete", "radio0")
    relay.run("ip", "address", "add", address, "dev", "mesh0")
    wait_for_relaying(swarm)
    assert len(ip(relay, "route", "show", "type", "unreachable")) == 2


def test_deleted_routes_and_changed_settings_are_restored_and_others_left_alone(swarm):
    relay = swarm[1]
    foreign = (swarm[0].address, "dev", "mesh0", "metric", "197", "proto", "static")
    relay.run("ip", "route", "add", *foreign)
    swarm.wait_until(lambda: len(our_routes(relay)) == 4)
    before = host_state(relay)

    relay.run("ip", "route", "flush", "proto", "197")
    swarm.wait_until(lambda: host_state(relay) == before)
    set_sysctl(relay, "mesh0/forwarding", 0)
    swarm.wait_until(lambda: host_state(relay) == before)
    assert ip(relay, "route", "get", swarm[0].address)[0].get("gateway") is None
    relay.run("ip", "route", "delete", *foreign)


def test_a_setting_that_may_not_be_changed_is_named(swarm):
    relay = swarm[1]
    script = (
        "echo 0 > /proc/sys/net/ipv4/conf/mesh0/forwarding && "
        f"mount --bind -o ro /proc/sys /proc/sys && exec {RUN}"
    )
    with router_replaced(relay, "unshare", "--mount", "sh", "-c", script):
        warnings = swarm.wait_until(lambda: relay.status()["warnings"])
        assert warnings[0].startswith("cannot set net.ipv4.conf.mesh0.forwarding to 1")


@pytest.mark.parametrize("disk", ["read-only", "full"])
def test_it_routes_with_an_unwritable_disk(swarm, disk):
    relay = swarm[1]
    spoil = {
        "read-only": "mount -t tmpfs -o ro none /run/disk",
        "full": "mount -t tmpfs -o size=4k none /run/disk && fallocate -l 4k /run/disk/full",
    }[disk]
    script = f"mkdir -p /run/disk && {spoil} && STATE_DIRECTORY=/run/disk exec {RUN}"
    with router_replaced(relay, "unshare", "--mount", "sh", "-c", script):
        (warning,) = swarm.wait_until(lambda: relay.status()["warnings"])
        assert "not being recorded: cannot write in /run/disk/flight" in warning
        wait_for_relaying(swarm)
    # With nowhere even for the control socket.
    if disk == "read-only":
        swarm.wait_until(relay.status)
        with router_replaced(relay, "unshare", "-m", "sh", "-c", f"{script} --state-dir=/run/disk"):
            wait_for_relaying(swarm)


def test_state_files_cut_short_by_a_power_loss_are_passed_over(swarm):
    relay, folder = swarm[1], swarm[1].folder / "fanetd"
    noted = folder / "sysctls-mesh0.json"
    relay.kill_router()
    noted.write_bytes(noted.read_bytes()[:-20])
    relay.start_router()
    swarm.wait_until(lambda: len(relay.status()["routes"]) == 2)
    assert sysctls(relay)["mesh0/forwarding"] == "1"


def test_a_second_daemon_is_refused_and_harms_nothing(swarm):
    relay = swarm[1]
    swarm.wait_until(lambda: len(relay.status()["routes"]) == 2)
    before = host_state(relay)
    second = relay.run("sh", "-c", f"exec {RUN} --observe-only", check=False)
    assert "is fanetd already running?" in second.stderr
    assert "Traceback" not in second.stderr
    assert host_state(relay) == before
    assert relay.status()["routes"]


def test_a_fault_in_the_core_ends_the_daemon_and_keeps_the_routes(swarm, tmp_path):
    relay = swarm[1]
    (policy := tmp_path / "fragile.py").write_text(FRAGILE_POLICY)
    with router_replaced(relay, "sh", "-c", f"exec {RUN} --policy={policy}:Fragile") as router:
        swarm.wait_until(lambda: len(our_routes(relay)) == 4)
        before = host_state(relay)
        policy.unlink()
        assert router.wait(30) == 1
        assert host_state(relay) == before


def test_a_service_that_fails_is_named_and_routing_goes_on(swarm):
    relay = swarm[1]
    script = f"(cat /run/fanetd.toml; echo '[metrics]') > /run/more.toml && exec {RUN}"
    with relay.socket(kind=socket.SOCK_STREAM) as squatter:
        squatter.bind(("127.0.0.1", 9737))
        squatter.listen()
        with router_replaced(relay, "sh", "-c", f"{script} --config=/run/more.toml"):
            (warning,) = swarm.wait_until(lambda: relay.status()["warnings"])
            assert "cannot listen on 127.0.0.1:9737" in warning
            wait_for_relaying(swarm)


@pytest.mark.parametrize("interface", ["mesh0", "absent0"])
def test_the_watchdog_is_fed_while_routing_and_while_waiting(swarm, interface):
    relay = swarm[1]
    script = f"NOTIFY_SOCKET=@manager WATCHDOG_USEC=400000 exec {RUN} --interface={interface}"
    with relay.socket(socket.AF_UNIX) as manager:
        manager.bind("\0manager")
        manager.settimeout(30)
        with router_replaced(relay, "sh", "-c", script):
            assert [manager.recv(64) for _ in range(10)] == [b"READY=1"] + [b"WATCHDOG=1"] * 9


def test_a_wild_wall_clock_changes_no_route(swarm):
    relay = swarm[1]
    run = (FANETD[0], "-c", WILD_CLOCK, "run", "--config=/run/fanetd.toml", AUTOPILOT)
    with router_replaced(relay, "env", "STATE_DIRECTORY=/run/state", *run):
        swarm.wait_until(lambda: len(relay.status()["routes"]) == 2 and relay.status()["position"])
        before = relay.status()
        swarm.wait_until(lambda: relay.status()["hellos_sent"] > before["hellos_sent"] + 5)
        assert relay.status()["routes"] == before["routes"]
        wait_for_relaying(swarm)


def test_a_cloned_address_is_named_by_the_clone_and_its_neighbours(fly):
    swarm = fly("chain", config=NO_AUTOPILOT, **TRIANGLE)
    swarm[2].run("ip", "address", "flush", "mesh0")
    swarm[2].run("ip", "address", "add", "10.77.0.2/24", "dev", "mesh0")
    warning = "two nodes have the address 10.77.0.2: 02:00:00:00:00:02 and 02:00:00:00:00:03"
    for node in swarm.nodes:
        swarm.wait_until(lambda node=node: warning in node.status()["warnings"])
    assert f"Warning: {warning}" in swarm[0].run(*FANETD, "status").stdout
