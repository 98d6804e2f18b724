"""Carries MAVLink bytes over UDP, TCP or a serial port, and reconnects when they stop."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import serial

from fanetd.autopilot.telemetry import Telemetry
from fanetd.host.endpoint import Endpoint

log = logging.getLogger(__name__)

RETRY_S = 1.0
READ_BYTES = 65_536
TICK_S = 1.0
BUSY_TICK_S = 4.0
DEAD_AFTER_S = 15.0


async def follow_autopilot(endpoint: Endpoint, telemetry: Telemetry) -> None:
    last_fault = None
    while True:
        try:
            async with _connect(endpoint) as port:
                await _Conversation(endpoint, port, telemetry).run()
        except (OSError, ValueError) as error:
            if str(error) != last_fault:
                log.warning("autopilot at %s: %s; routing on and retrying", endpoint, error)
            last_fault = str(error)
        await asyncio.sleep(RETRY_S)


@asynccontextmanager
async def _connect(endpoint: Endpoint) -> AsyncIterator[Any]:
    if endpoint.kind == "serial":
        with await asyncio.to_thread(
            serial.Serial, endpoint.place, endpoint.number, exclusive=True
        ) as device:
            yield device
        return
    loop = asyncio.get_running_loop()
    kind = socket.SOCK_STREAM if endpoint.kind == "tcp" else socket.SOCK_DGRAM
    found = await loop.getaddrinfo(
        endpoint.place, endpoint.number, family=socket.AF_INET, type=kind
    )
    with socket.socket(socket.AF_INET, kind) as connection:
        connection.setblocking(False)
        if endpoint.kind == "udpin":
            connection.bind(found[0][4])
        else:
            await asyncio.wait_for(loop.sock_connect(connection, found[0][4]), 5)
        yield connection


class _Conversation:
    """One open connection, until it fails."""

    def __init__(self, endpoint: Endpoint, port: Any, telemetry: Telemetry) -> None:
        self._is_listener = endpoint.kind == "udpin"
        self._is_stream = endpoint.kind in ("tcp", "serial")
        self._port = port
        self._telemetry = telemetry
        self._peer: Any = None
        self._loop = asyncio.get_running_loop()
        self._read_at = self._loop.time() - TICK_S
        self._failure: asyncio.Future[None] = self._loop.create_future()

    async def run(self) -> None:
        self._loop.add_reader(self._port.fileno(), self._guarded, self._read)
        self._timer = self._loop.call_soon(self._guarded, self._tick)
        try:
            await self._failure
        finally:
            self._timer.cancel()
            self._loop.remove_reader(self._port.fileno())

    def _guarded(self, action: Callable[[float], None]) -> None:
        # A request that does not fit is dropped: it will be made again.
        try:
            action(self._loop.time())
        except BlockingIOError:
            pass
        except OSError as error:
            if not self._failure.done():
                self._failure.set_exception(error)

    def _tick(self, now: float) -> None:
        silence = now - self._read_at
        # While messages come, each is a chance to write, and no timer need wake the daemon.
        wait = BUSY_TICK_S if silence < TICK_S else TICK_S
        self._timer = self._loop.call_later(wait, self._guarded, self._tick)
        if self._is_stream and silence > DEAD_AFTER_S:
            raise ConnectionError(f"nothing has arrived for {DEAD_AFTER_S:g} s")
        self._write(now)

    def _read(self, now: float) -> None:
        if self._is_listener:
            data, sender = self._port.recvfrom(READ_BYTES)
        else:
            data, sender = os.read(self._port.fileno(), READ_BYTES), None
        if self._is_stream and not data:
            raise ConnectionError("the connection closed")
        self._read_at = now
        # Other vehicles may send to the same port, and must not get our autopilot's requests.
        if self._telemetry.receive(data, now):
            self._peer = sender
            self._write(now)

    def _write(self, now: float) -> None:
        if data := self._telemetry.take_requests(now):
            if not self._is_listener:
                os.write(self._port.fileno(), data)
            elif self._peer:
                self._port.sendto(data, self._peer)
