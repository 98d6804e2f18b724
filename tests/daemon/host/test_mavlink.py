"""The autopilot link over real sockets on loopback, and a real pseudo-terminal."""

import asyncio
import os
import socket
import tty
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
import serial

from fanetd.autopilot.telemetry import Telemetry
from fanetd.core.motion.tracker import Tracker
from fanetd.errors import UserError
from fanetd.host import mavlink as link
from fanetd.host.endpoint import parse_endpoint
from scripted_vehicle import Vehicle


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(link, "RETRY_S", 0.005)


@asynccontextmanager
async def following(endpoint, system_id=None):
    telemetry = Telemetry(Tracker(), system_id)
    task = asyncio.create_task(link.follow_autopilot(parse_endpoint(endpoint), telemetry))
    try:
        yield telemetry
        assert not task.done()
    finally:
        task.cancel()
        await asyncio.wait([task])


async def until(condition):
    async with asyncio.timeout(30):
        while True:
            with suppress(BlockingIOError):
                if result := condition():
                    return result
            await asyncio.sleep(0.01)


def udp_socket():
    bound = socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    bound.bind(("127.0.0.1", 0))
    return bound


def uptime(telemetry):
    return telemetry.position.last and telemetry.position.last.uptime


def open_files():
    return len(list(Path("/proc/self/fd").iterdir()))


async def test_udpout_announces_itself_to_a_server_that_waits_to_be_spoken_to():
    vehicle = Vehicle()
    with udp_socket() as server:
        async with following(f"udpout:127.0.0.1:{server.getsockname()[1]}") as telemetry:
            data, client = await until(lambda: server.recvfrom(4096))
            [hello] = vehicle.wire.parse_buffer(data)
            assert (hello.get_type(), hello.get_srcComponent()) == ("HEARTBEAT", 191)
            server.sendto(vehicle.position(1, (0, 0, 0)), client)
            await until(lambda: uptime(telemetry) == 1)


async def test_udpin_answers_its_own_autopilot_and_not_the_last_sender():
    with udp_socket() as free:
        address = free.getsockname()
    with udp_socket() as ours, udp_socket() as other:
        async with following(f"udpin:127.0.0.1:{address[1]}", system_id=7):

            def talk():
                ours.sendto(Vehicle(7).heartbeat(), address)
                other.sendto(Vehicle(8).heartbeat(), address)
                requests = Vehicle().wire.parse_buffer(ours.recv(4096))
                return any(each.get_type() == "COMMAND_LONG" for each in requests)

            await until(talk)
            with pytest.raises(BlockingIOError):
                other.recv(4096)


async def test_a_tcp_peer_that_keeps_closing_is_reconnected_without_a_leak():
    served = 0

    def serve(_, writer):
        nonlocal served
        served += 1
        writer.write(Vehicle().position(served, (0, 0, 0)))
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        before = open_files()
        async with following(f"tcp:127.0.0.1:{server.sockets[0].getsockname()[1]}") as telemetry:
            await until(lambda: (uptime(telemetry) or 0) > 30)
            assert open_files() < before + 5 and len(asyncio.all_tasks()) < 6


async def test_a_tcp_peer_that_goes_silent_is_given_up(monkeypatch, caplog):
    monkeypatch.setattr(link, "DEAD_AFTER_S", 1.5)
    with socket.create_server(("127.0.0.1", 0)) as server:
        async with following(f"tcp:127.0.0.1:{server.getsockname()[1]}"):
            await until(lambda: "nothing has arrived" in caplog.text)


def plug_in(path):
    autopilot_end, device = os.openpty()
    tty.setraw(device)
    os.set_blocking(autopilot_end, False)
    path.unlink(missing_ok=True)
    path.symlink_to(os.ttyname(device))
    return autopilot_end, device


async def test_a_serial_port_that_is_absent_then_busy_then_unplugged(tmp_path, caplog):
    path = tmp_path / "ttyACM0"

    async def converse(autopilot_end, at):
        def report():
            os.write(autopilot_end, Vehicle().position(at, (0, 0, 0)))
            return uptime(telemetry) == at

        await until(report)

    async with following(f"serial:{path}:57600") as telemetry:
        await until(lambda: "No such file" in caplog.text)
        ends = plug_in(tmp_path / "held")
        with serial.Serial(str(tmp_path / "held"), exclusive=True):
            (tmp_path / "held").rename(path)
            await until(lambda: "exclusively lock" in caplog.text)
            await asyncio.sleep(0.1)
        assert caplog.text.count("exclusively lock") == 1
        await converse(ends[0], 1)
        assert await until(lambda: os.read(ends[0], 4096))
        replugged = plug_in(path)
        for end in ends:
            os.close(end)
        await converse(replugged[0], 2)
    for end in replugged:
        os.close(end)


@pytest.mark.parametrize("text", ["udp:14550", "tcp:localhost:99999", "COM3", ""])
def test_a_bad_endpoint_is_refused_with_the_forms_that_work(text):
    with pytest.raises(UserError, match="udpin:HOST:PORT"):
        parse_endpoint(text)
