"""Real daemons and real kernels on a static chain of three hops."""

import errno
import json
import shutil
import socket
import subprocess
import sys

import pytest

from fanetd_sitl.lab.peers import PEERS, search_path

pytestmark = pytest.mark.needs("ip")


def shell(swarm, node, *command):
    words = [sys.executable, "-m", "fanetd", "shell", f"--lab={swarm.lab_id}", str(node), *command]
    return subprocess.run(words, capture_output=True, text=True, timeout=60)


@pytest.mark.needs("ping", "iperf3")
def test_a_chain_loses_nothing_and_ordinary_programs_cross_it_and_reach_nothing_else(fly):
    swarm = fly("chain", radio={"station_counters": True})
    swarm.wait_until(lambda: swarm.progress.generated >= 60)
    assert swarm.progress.delivered == swarm.progress.generated

    status = json.loads(shell(swarm, 0, "fanetd", "status", "--json").stdout)
    assert {route["next_hop"] for route in status["routes"]} == {"10.77.0.2"}
    # 20 dBm, less 40.05 + 27.5 log10(180) dB of path loss.
    assert [each["signal_dbm"] for each in status["neighbours"]] == [pytest.approx(-82, abs=1)]

    ping = shell(swarm, 0, "ping", "-c3", "-i0.2", "-w20", swarm[3].address)
    assert ping.returncode == 0
    assert "ttl=62" in ping.stdout

    swarm[3].start("iperf3", "--server", "--one-off")
    swarm.wait_until(lambda: ":5201" in swarm[3].run("ss", "-ltn").stdout)
    report = json.loads(shell(swarm, 0, "iperf3", "-c", swarm[3].address, "-n200K", "-J").stdout)
    assert report["end"]["sum_received"]["bytes"] > 0
    assert "no node 7" in shell(swarm, 7, "true").stderr

    # A packet for a node that is not there fails in its sender, and never goes on the air.
    with swarm[0].socket() as sender, pytest.raises(OSError) as refusal:
        sender.sendto(b"anyone?", ("10.77.0.99", 9))
    assert refusal.value.errno == errno.EHOSTUNREACH

    for node in swarm.nodes:
        links = json.loads(node.run("ip", "-json", "link", "show", "up").stdout)
        assert {link["ifname"] for link in links} == {"lo", "mesh0"}
        assert "default" not in node.run("ip", "route", "show", "table", "all").stdout
    on_host = socket.create_server(("127.0.0.1", 0))
    with on_host, swarm[0].socket(kind=socket.SOCK_STREAM) as client:
        assert client.connect_ex(on_host.getsockname()) == errno.ECONNREFUSED

    result = swarm.land()
    assert (result.mean_hops, result.looped_packets) == (3, 0)


def peers():
    for name in ("babeld", "babeld-hops", "bird", "batmand"):
        yield pytest.param(name, marks=pytest.mark.needs(PEERS[name].program))
    if shutil.which("olsrd", path=search_path()):  # no distribution packages it
        yield "olsrd"


@pytest.mark.parametrize("peer", list(peers()))
def test_each_peer_routes_the_chain(fly, peer):
    swarm = fly("chain", router=peer, warm_up_s=0)
    swarm.wait_until(lambda: swarm.progress.delivered >= 10, timeout=60)
    result = swarm.land()
    assert (result.router, result.mean_hops) == (peer, 3)
    assert result.control_air_ms_per_s > 0
