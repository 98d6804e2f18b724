"""The commands and services of a running daemon, on one shared flight."""

import json
import re
import shutil
import signal
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from fanetd.cli import fanetd
from fanetd.core.prefixes import REFRESH_S
from fanetd.keys import SWARM, new_key, read_keys, write_key_file
from fanetd_sitl.testing import start_swarm
from key_files import write_key
from swarm_tools import FANETD, NO_AUTOPILOT, QUIET, TRIO, Stream, host_state, our_routes

pytestmark = pytest.mark.needs("ip")

CONFIG = {
    0: 'state_dir = "/run/fanetd"\nmetrics = {}',
    3: 'routing.announce = ["192.168.7.0/24"]',
}


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return tmp_path_factory.mktemp("tools") / "air.pcap"


@pytest.fixture(scope="module")
def ladder(capture):
    with start_swarm("ladder", config=CONFIG, pcap=capture, **QUIET) as swarm:
        yield swarm


@pytest.fixture
def swarm(ladder):
    ladder.wait_until(lambda: all(len(node.status()["routes"]) == 4 for node in ladder.nodes))
    return ladder


def command(*words):
    return CliRunner().invoke(fanetd, [*map(str, words)], catch_exceptions=False)


def ask(node, *words):
    return command(*words, "--state-dir", node.folder / "fanetd")


def test_why_shows_both_relays_and_marks_the_kernels_choice(swarm):
    def both_offer():
        choice = json.loads(ask(swarm[0], "why", swarm[3].address, "--json").stdout)
        return [each["hops"] for each in choice["candidates"]].count(2) == 2 and choice

    choice = swarm.wait_until(both_offer)
    offers = {each["address"]: each["hops"] for each in choice["candidates"]}
    assert offers == {"10.77.0.2": 2, "10.77.0.3": 2, "10.77.0.5": None}
    swarm.wait_until(
        lambda: f"*  {swarm[0].next_hop('10.77.0.4')} " in ask(swarm[0], "why", "10.77.0.4").stdout
    )
    assert "There is no route to 10.77.0.99" in ask(swarm[0], "why", "10.77.0.99").stdout
    for address, reason in {
        "x": "no IPv4",
        "10.77.0.1": "this node",
        "10.9.9.9": "outside",
    }.items():
        assert reason in ask(swarm[0], "why", address).stderr


def test_the_peer_list_reaches_nodes_that_broadcast_does_not(swarm):
    def listed(*words):
        return ask(swarm[4], "status", "--peers", *words).stdout

    peers = listed().split()
    assert peers == [node.address for node in swarm.nodes[:4]] == json.loads(listed("--json"))
    assert listed("ros2") == f"export ROS_STATIC_PEERS='{';'.join(peers)}'\n"
    cyclone = ElementTree.fromstring(listed("cyclonedds"))
    assert [peer.get("Address") for peer in cyclone.iter("Peer")] == ["localhost", *peers]
    assert re.findall(r"Address = (\S+)", listed("mavlink-router")) == peers
    assert re.findall(r"--out=udp:(\S+):14550", listed("mavproxy")) == peers
    with Stream(swarm[4], swarm[3], to=peers[-1]) as stream:
        swarm.wait_until(lambda: stream.arrivals)


def test_metrics_are_served_on_loopback_only_and_only_when_asked_for(swarm):
    listening = swarm.wait_until(lambda: swarm[0].run("ss", "-Hltn").stdout)
    assert [line.split()[3] for line in listening.splitlines()] == ["127.0.0.1:9737"]
    assert swarm[1].run("ss", "-Hltn").stdout == ""

    fetch = (
        "import http.client; server = http.client.HTTPConnection('127.0.0.1', 9737); "
        "server.request('GET', '/metrics'); print(server.getresponse().read().decode())"
    )
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(
            swarm[0].run(sys.executable, "-c", fetch).stdout
        )
        for sample in family.samples
    }
    assert (samples["fanetd_routes",], samples["fanetd_neighbours",]) == (4, 3)
    assert samples["fanetd_hellos_sent_total",] > 0
    assert 0 < samples["fanetd_link_data_delivery_ratio", "10.77.0.2"] <= 1


def test_status_and_help_import_nothing_heavy(swarm):
    for words in (["status"], ["why", "10.77.0.2"], ["--help"], ["run", "--help"]):
        imports = swarm[0].run(sys.executable, "-X", "importtime", *FANETD[1:], *words).stderr
        assert not re.search(r"numpy|pyroute2|cryptography|pymavlink|aiohttp", imports)


def test_decode_reads_the_labs_capture_with_the_key_and_nothing_without(swarm, capture, tmp_path):
    swarm[2].restart_router()
    swarm.wait_until(lambda: swarm.progress.time_s > REFRESH_S + 3)
    key = swarm[0].folder / "swarm.key"
    frames = json.loads(command("decode", capture, "--key-file", key, "--json").stdout)
    assert {"hello", "farewell"} <= {frame["kind"] for frame in frames}
    assert not [frame for frame in frames if frame["kind"] == "unreadable"]

    hellos = [each for each in frames if each["kind"] == "hello" and each["from"] == "10.77.0.5"]
    assert hellos[-1]["position"] == pytest.approx(swarm[4].status()["position"], abs=0.05)
    assert (hellos[-1]["link_address"], *hellos[-1]["hears"]) == ("02:00:00:00:00:05", "10.77.0.1")
    far = [each["routes"]["10.77.0.4"] for each in hellos if "10.77.0.4" in each["routes"]]
    assert (far[-1]["hops"], far[-1]["path"][0]) == (3, "10.77.0.1")
    assert {"10.77.0.4": ["192.168.7.0/24"]} in [each.get("prefixes") for each in frames]
    assert "10.77.0.3 > all  farewell" in command("decode", capture, "--key-file", key).stdout

    write_key(other := tmp_path / "other.key")
    assert "the keys opened 0" in command("decode", capture, "--key-file", other).stderr


def test_the_record_of_a_flight_with_a_cut_and_a_new_key_replays_the_same(swarm, tmp_path):
    node, key_file = swarm[0], swarm[0].folder / "swarm.key"
    relay = swarm.wait_until(lambda: swarm.path(0, 3))[1]
    swarm.cut(relay)
    swarm.wait_for_path(0, 3 - relay, 3)
    swarm.mend(relay)
    write_key_file(key_file, {SWARM: [*read_keys(key_file), new_key()]}, replace=True)
    (daemon,) = set(re.findall(r"pid=(\d+)", node.run("ss", "-Hlunp", "sport", "6737").stdout))
    node.run("sh", "-c", f"kill -HUP {daemon}")
    swarm.wait_until(lambda: "holding 2 swarm keys" in node.log())
    sent = node.status()["hellos_sent"]
    swarm.wait_until(lambda: node.status()["hellos_sent"] > sent + 2)
    node.stop_router(signal.SIGUSR2)
    shutil.copytree(node.folder / "fanetd" / "flight", record := tmp_path / "flight")
    node.start_router()

    decoded = command("decode", record, "--key-file", key_file, "--json")
    assert (decoded.exit_code, decoded.stderr.count("the same decisions")) == (0, 2)
    changes = [each for each in json.loads(decoded.stdout) if each["destination"] == "10.77.0.4/32"]
    assert {"10.77.0.2", "10.77.0.3"} <= {each["next_hop"] for each in changes}
    assert changes[-1]["position"] == pytest.approx(
        swarm.wait_until(lambda: node.status()["position"]), abs=20
    )


@pytest.mark.needs("setpriv")
def test_observers_choose_routes_but_change_nothing_and_nobody_relies_on_them(fly):
    swarm = fly("chain", config=f"{NO_AUTOPILOT}\nobserve_only = true", **TRIO)
    first, relay, last = swarm.nodes
    relay.stop_router()
    found = host_state(relay)
    no_privilege = ("setpriv", "--bounding-set=-net_admin", "--inh-caps=-net_admin")
    run = (*no_privilege, *FANETD, "run", "--config=/run/fanetd.toml")
    observer = relay.start(*run)

    far = {"destination": last.address, "next_hop": relay.address}
    swarm.wait_until(lambda: far in first.status()["routes"])
    assert "observe only" in ask(first, "status").stdout
    assert (host_state(relay), our_routes(first)) == (found, {})

    # Two nodes that route, with only an observer between them.
    for node in (first, last):
        node.stop_router()
        node.start(*FANETD, "run", "--config=/run/fanetd.toml", "--no-observe-only")
    for node in (first, last):
        swarm.wait_until(lambda node=node: sum(node.status()["dropped"].values()) > 5)
        assert (node.status()["neighbours"], node.next_hop(relay.address)) == ([], None)

    observer.terminate()
    assert observer.wait(30) == 0
    assert host_state(relay) == found
    refused = relay.run(*run, "--no-observe-only", check=False)
    assert "run as root or with CAP_NET_ADMIN" in refused.stderr
