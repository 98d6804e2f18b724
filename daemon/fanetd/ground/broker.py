"""Keeps a connection to an MQTT broker, and queues nothing while there is none.

Each connection has a thread and an event loop of its own. When one breaks, aiomqtt may leave a
socket open or raise in a callback: all of that ends with its loop, and never reaches routing.
"""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import Future, InvalidStateError
from contextlib import asynccontextmanager, suppress
from random import uniform
from typing import Any, NoReturn, TypeVar

import aiomqtt

from fanetd.ground.settings import Broker

log = logging.getLogger(__name__)
_quiet = logging.Logger("aiomqtt", logging.CRITICAL)  # it would log each message of a flood

T = TypeVar("T")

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


class Session:
    """One connection. Messages go at most once, since a newer one is always on its way."""

    def __init__(self, client: aiomqtt.Client) -> None:
        self._client, self._loop = client, asyncio.get_running_loop()

    async def subscribe(self, topic: str) -> None:
        await self._call(self._client.subscribe(topic))

    async def publish(self, topic: str, payload: bytes) -> None:
        await self._call(self._client.publish(topic, payload))

    async def receive(self) -> tuple[str, bytes]:
        message = await self._call(self._client.messages.__anext__())
        return message.topic.value, message.payload

    async def _call(self, call: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self._loop))


class Connection:
    def __init__(self, broker: Broker) -> None:
        self.problem: str | None = f"not yet connected to the broker at {broker}"
        self._broker = broker

    async def keep(self, talk: Callable[[Session], Awaitable[None]]) -> NoReturn:
        """Call `talk` on each new connection."""
        while True:
            try:
                async with _connect(self._broker) as session:
                    log.info("connected to the broker at %s", self._broker)
                    self.problem = None
                    await talk(session)
            except Exception as error:
                self._note(error)
            await asyncio.sleep(uniform(*RETRY_S))

    def _note(self, error: Exception) -> None:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        was_lost = self.problem is None and isinstance(error, aiomqtt.MqttError)
        reason = "it was lost" if was_lost else plain_reason(error)
        problem = f"no connection to the broker at {self._broker}: {reason}"
        if problem != self.problem:
            is_expected = isinstance(error, aiomqtt.MqttError | OSError | UnicodeError)
            log.warning("%s", problem, exc_info=None if is_expected else error)
        self.problem = problem


def plain_reason(error: Exception) -> str:
    """asyncio buries the system's own words for a network error."""
    number = getattr(error, "errno", None) or 0
    return os.strerror(number) if number > 0 else str(error) or "no answer"


@asynccontextmanager
async def _connect(broker: Broker) -> AsyncIterator[Session]:
    # aiomqtt's own attempt cannot be cancelled, so one that hangs would hold up our exit.
    async with asyncio.timeout(PATIENCE_S):
        _, writer = await asyncio.open_connection(broker.host, broker.port)
    writer.close()
    opened, done = Future[Session](), Future[None]()
    threading.Thread(target=asyncio.run, args=[_hold(broker, opened, done)], daemon=True).start()
    try:
        yield await asyncio.wrap_future(opened)
    finally:
        done.set_result(None)


async def _hold(broker: Broker, opened: Future[Session], done: Future[None]) -> None:
    asyncio.get_running_loop().set_exception_handler(lambda *_: None)
    try:
        async with aiomqtt.Client(
            broker.host,
            broker.port,
            username=broker.username,
            password=broker.password,
            logger=_quiet,
            timeout=PATIENCE_S,
            keepalive=KEEPALIVE_S,
            max_queued_incoming_messages=MAX_WAITING,
            socket_options=SOCKET_OPTIONS,
        ) as client:
            opened.set_result(Session(client))
            await asyncio.wrap_future(done)
    except Exception as error:
        with suppress(InvalidStateError):  # nobody is waiting any more
            opened.set_exception(error)
