"""A real broker and a real `fanetd ground`, with the test standing in for the ground node."""

import asyncio
import json
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from random import Random
from time import monotonic

import aiomqtt
import pytest

import echo_protocol
from cores import KEY, OTHER_KEY, address
from echo_protocol import TOPIC
from fanetd.core.wire.pieces import DOWN, UP
from fanetd.core.wire.sections import BadFrame
from fanetd.ground.logic.channel import GROUND, Channel
from fanetd.ground.logic.trunk import Trunk
from fanetd.keys import Keyring

PROTOCOL = f"--protocol={Path(echo_protocol.__file__)}:Echo"


def joined():
    root, station = Trunk([KEY], 1, GROUND, Random(1), 0), Trunk([KEY], GROUND, 1, Random(2), 0)
    for speaker, hearer in [(root, station), (station, root)] * 2:
        with suppress(BadFrame):
            hearer.open(speaker.sign_of_life(0.1), 0.1)
    return root, station


def test_the_trunk_hides_a_long_payload_and_refuses_it_a_second_time():
    root, station = joined()
    sealed = root.seal(UP, 1, 7, b"position" * 4000, 0.2)
    assert [station.join(station.open(each, 0.2), 0.2) for each in sealed][-1] == b"position" * 4000
    assert not any(b"position" in each for each in sealed)
    with pytest.raises(BadFrame, match="replayed"):
        station.open(sealed[0], 0.3)
    assert station.is_up(1.0)
    assert not station.is_up(5.0)


def test_the_trunk_opens_neither_the_maps_messages_nor_another_swarms():
    _, station = joined()
    for sealed in (
        Channel([KEY], 1, GROUND, Random(3), 0).seal(b"report", 0.2),
        Trunk([OTHER_KEY], 1, GROUND, Random(3), 0).sign_of_life(0.2),
    ):
        with pytest.raises(BadFrame, match=r"other_key|bad_seal"):
            station.open(sealed, 0.2)


async def report_until_echoed(site, payload):
    trunk = Trunk(Keyring(site.key_file, None).keys, address(0), GROUND, Random(), monotonic())
    async with asyncio.timeout(30), aiomqtt.Client("127.0.0.1", site.port) as client:
        await client.subscribe("fanetd/tree/down/10.77.0.1")
        while True:
            for sealed in trunk.seal(UP, TOPIC, address(5), payload, monotonic()):
                await client.publish("fanetd/tree/up/10.77.0.1", sealed)
            with suppress(TimeoutError):
                async with asyncio.timeout(0.3):
                    async for message in client.messages:
                        with suppress(BadFrame):
                            piece = trunk.open(message.payload, monotonic())
                            if piece and trunk.join(piece, monotonic()) == payload:
                                return piece


@pytest.mark.needs("mosquitto")
async def test_a_controller_answers_and_keeps_what_it_learned_over_a_restart(site):
    flags = PROTOCOL, f"--state-dir={site.folder / 'state'}"
    site.start_broker()
    station = site.start_station(*flags)
    assert "hear no ground node" in (await site.until(lambda: site.picture()["warnings"]))[0]
    piece = await report_until_echoed(site, bytes(range(256)) * 40)
    assert (piece.way, piece.topic, piece.node) == (DOWN, TOPIC, address(5))

    station.send_signal(signal.SIGTERM)
    assert await asyncio.to_thread(station.wait, 20) == 0
    saved = json.loads((site.folder / "state/controller-counting.json").read_text())
    assert saved["reports"] > 0
    site.start_station(*flags)
    controllers = await site.until(lambda: site.picture()["controllers"])
    assert controllers == {"counting": {"reports": saved["reports"]}}


def test_damaged_state_is_refused_by_name_and_left_alone(site):
    (damaged := site.folder / "controller-counting.json").write_text('{"version": 1, "rep')
    command = [sys.executable, "-m", "fanetd", "ground", f"--key-file={site.key_file}", PROTOCOL]
    command += [f"--broker=127.0.0.1:{site.port}", f"--state-dir={site.folder}"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert ended.returncode
    assert "controller-counting.json" in ended.stderr
    assert "Traceback" not in ended.stderr
    assert damaged.read_text() == '{"version": 1, "rep'
