import asyncio
import gc
import json
import signal
import socket
import subprocess
import threading
import tracemalloc
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request

import aiomqtt
import pytest
from click.testing import CliRunner

from desk_swarm import status_of
from fanetd.cli import fanetd
from fanetd.ground import broker
from fanetd.ground.config import load_ground_config
from fanetd.host.control import socket_address
from key_files import write_key

SYSTEMD = Path(__file__).parents[3] / "systemd"


@pytest.mark.needs("mosquitto")
async def test_after_an_outage_the_first_report_is_the_newest(site, monkeypatch):
    monkeypatch.setattr(broker, "RETRY_S", (0.05, 0.05))
    state = ["before"]
    mosquitto, _ = site.start_broker(), site.start_station()
    site.start_uplink(lambda: status_of(1, warnings=state))
    await site.until(lambda: site.picture()["warnings"] == ["10.77.0.1: before"])

    mosquitto.kill()
    state[0] = "during"
    await site.until(lambda: site.picture()["nodes"][0]["stale"])
    assert "no connection to the broker" in site.picture()["broker_problem"]
    state[0] = "after"
    site.start_broker()
    assert await site.until(lambda: site.picture()["warnings"]) == ["10.77.0.1: after"]
    assert not site.picture()["refused"].keys() - {"unproven"}


async def test_a_broker_that_hangs_or_babbles_costs_no_memory_and_harms_no_loop(site, monkeypatch):
    monkeypatch.setattr(broker, "RETRY_S", (0, 0))
    monkeypatch.setattr(broker, "PATIENCE_S", 0.02)
    visits, escaped = [0], []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: escaped.append(context))

    async def misbehave(reader, writer):
        visits[0] += 1
        accept = b"\x20\x02\x00\x00"
        writer.write([b"", accept, accept + b"\xff" * 9, b"\x20\x02\x00\x05", b"?"][visits[0] % 5])
        await asyncio.sleep(0.03)
        writer.close()

    async def usage_after(count):
        await site.until(lambda: visits[0] > count)
        gc.collect()
        files = len(list(Path("/proc/self/fd").iterdir()))  # noqa: ASYNC240
        return tracemalloc.get_traced_memory()[0], files, threading.active_count()

    monkeypatch.setattr(broker.log, "disabled", True)  # pytest would keep every line
    async with await asyncio.start_server(misbehave, "127.0.0.1", site.port):
        uplink = site.start_uplink(1)
        tracemalloc.start()
        try:
            before, after = await usage_after(30), await usage_after(230)
        finally:
            tracemalloc.stop()
        assert not uplink.done() and not escaped
        uplink.cancel()
        await asyncio.sleep(0.1)
    memory, files, threads = (b - a for a, b in zip(before, after, strict=True))
    assert memory < 400_000 and files < 40 and threads < 10


@pytest.mark.needs("mosquitto", "mosquitto_passwd")
async def test_the_shipped_broker_keeps_plain_json_from_the_mesh(site):
    passwords = site.folder / "passwd"
    await asyncio.to_thread(
        subprocess.run, ["mosquitto_passwd", "-b", "-c", passwords, "swarm", "pw"], check=True
    )
    site.start_broker(
        (SYSTEMD / "mosquitto.conf")
        .read_text()
        .replace("1883 10.77.0.1", f"{site.port} 127.0.0.1")
        .replace("1884 ", f"{site.plain_port} ")
        .replace("/etc/mosquitto/fanetd.passwd", str(passwords))
    )
    login = {"username": "swarm", "password": "pw"}
    (config := site.folder / "ground.toml").write_text(
        '[mqtt]\nusername = "swarm"\npassword = "pw"\ntopic = "équipe 1/a"\n'
        f'[republish]\nhost = "127.0.0.1"\nport = {site.plain_port}\n'
    )
    site.start_station(f"--config={config}")
    site.start_uplink(1, topic="équipe 1/a", **login)
    await site.until(lambda: site.picture()["nodes"])
    with pytest.raises(aiomqtt.MqttError, match="Not authorized"):
        await aiomqtt.Client("127.0.0.1", site.port).__aenter__()

    async with (
        asyncio.timeout(30),
        aiomqtt.Client("127.0.0.1", site.port, **login) as on_mesh,
        aiomqtt.Client("127.0.0.1", site.plain_port) as local,
    ):
        await on_mesh.subscribe("#")
        await on_mesh.publish("équipe 1/a/up/<b>", b"junk")
        await on_mesh.publish("équipe 1/a/up/10.77.0.9", b"junk")
        await local.subscribe("fanetd/node/+")
        for _ in range(2):
            node = json.loads((await anext(local.messages)).payload)
        assert node["position"][0] == pytest.approx(51.5, abs=1e-4)
        overheard = [await anext(on_mesh.messages) for _ in range(len(on_mesh.messages))]
    assert len(overheard) > 2 and not any(b"position" in each.payload for each in overheard)
    await site.until(lambda: {"bad_topic", "too_short"} <= site.picture()["refused"].keys())


async def test_with_no_broker_it_is_ready_feeds_the_watchdog_and_guards_its_page(site):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name := f"\0fanetd-test-{site.page_port}")
        systemd.settimeout(30)
        station = site.start_station(NOTIFY_SOCKET="@" + name[1:], WATCHDOG_USEC="400000")
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", *[b"WATCHDOG=1"] * 2]
    with pytest.raises(HTTPError, match="403"):
        site.get(Request(site.url + "swarm.json", headers={"Host": "rebound.example"}))
    with pytest.raises(HTTPError, match="404"):
        site.get(site.url + "..%2Fweb.py")
    site.key_file.write_text("damaged")
    station.send_signal(signal.SIGHUP)
    assert site.picture()["nodes"] == []
    station.terminate()
    assert station.wait(20) == 0


def test_a_command_asks_for_the_station_though_one_that_was_killed_has_left_its_socket(tmp_path):
    with socket.socket(socket.AF_UNIX) as left, socket_address(tmp_path) as address:
        left.bind(address)
    result = CliRunner().invoke(fanetd, ["model", "status", f"--state-dir={tmp_path}"])
    assert "start `fanetd ground`" in result.stderr


def test_a_push_of_a_q_table_says_what_to_do_instead():
    result = CliRunner().invoke(fanetd, ["model", "push", "qtable.json", "--ground-key=none"])
    assert "a Q-table cannot be pushed" in result.stderr


def test_the_example_configuration_is_valid():
    config = load_ground_config(SYSTEMD / "ground.toml", {"key_file": "swarm.key"})
    assert config.page.host == "127.0.0.1" and config.ground_nodes


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "give --broker"),
        ('mqtt = {host = "127.0.0.1", topic = "a/#"}', "`topic` must be"),
        ('mqtt = {host = "127.0.0.1", port = 0}', "mqtt.port"),
        ('nodes = ["x"]\nmqtt.host = "127.0.0.1"', "`nodes` must be IPv4"),
        ('mqtt.host = "127.0.0.1"\nrepublish.host = "10.77.0.1"', "must be loopback"),
        ('mqtt.host = "127.0.0.1"\nrepublish.host = "localhost"', "a port of its own"),
        ('mqtt.host = "127.0.0.1"\nstate_dir = "."', "roster.json is version 2"),
    ],
)
def test_bad_configuration_is_named(tmp_path, text, complaint):
    write_key(tmp_path / "swarm.key")
    (tmp_path / "roster.json").write_text('{"version": 2, "nodes": {}}')
    (config := tmp_path / "ground.toml").write_text(f'key_file = "swarm.key"\n{text}')
    result = CliRunner().invoke(fanetd, ["ground", f"--config={config}"])
    assert result.exit_code == 1 and complaint in result.stderr
