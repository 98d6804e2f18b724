"""Keeps a connection to an MQTT broker, and queues nothing while there is none."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from random import uniform
from typing import NoReturn

import aiomqtt

from fanetd.ground.settings import Broker

log = logging.getLogger(__name__)
_quiet = logging.Logger("aiomqtt", logging.CRITICAL)  # it would log each message of a flood

UP, DOWN = "up", "down"
PATIENCE_S = 4
KEEPALIVE_S = 15
RETRY_S = (0.5, 1.5)
MAX_WAITING = 512
# After a gap in the mesh TCP would back off for minutes, then deliver what is stale by then.
# A new connection is sooner, and starts with the newest state.
SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, PATIENCE_S * 1000),
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
]


class Connection:
    def __init__(self, broker: Broker) -> None:
        self.problem: str | None = f"not yet connected to the broker at {broker}"
        self._broker = broker

    async def keep(self, talk: Callable[[aiomqtt.Client], Awaitable[None]]) -> NoReturn:
        """Call `talk` on each new connection."""
        while True:
            try:
                await self._knock()
                async with self._client() as client:
                    log.info("connected to the broker at %s", self._broker)
                    self.problem = None
                    await talk(client)
            except* (aiomqtt.MqttError, OSError, UnicodeError) as errors:
                self._note(errors.exceptions[0])
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError  # a failed goodbye has taken its place
            await asyncio.sleep(uniform(*RETRY_S))

    async def _knock(self) -> None:
        """aiomqtt connects in a thread, and one that hangs would hold up the program's exit."""
        async with asyncio.timeout(PATIENCE_S):
            _, writer = await asyncio.open_connection(self._broker.host, self._broker.port)
        writer.close()

    def _client(self) -> aiomqtt.Client:
        return aiomqtt.Client(
            self._broker.host,
            self._broker.port,
            username=self._broker.username,
            password=self._broker.password,
            logger=_quiet,
            timeout=PATIENCE_S,
            keepalive=KEEPALIVE_S,
            max_queued_incoming_messages=MAX_WAITING,
            socket_options=SOCKET_OPTIONS,
        )

    def _note(self, error: BaseException) -> None:
        problem = f"no connection to the broker at {self._broker}: {str(error) or 'no answer'}"
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem
