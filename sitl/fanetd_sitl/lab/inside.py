"""The first process of a lab's namespaces. `launch` starts it; see there for its lifetime."""

import asyncio
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

import msgspec

from fanetd.errors import UserError
from fanetd_sitl.lab.commands import obey
from fanetd_sitl.lab.flight import LabFlight
from fanetd_sitl.lab.messages import Command, Failed, Landed, Message, Obeyed, Order


def _tell(message: Message) -> None:
    try:
        sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(1)


def _listen(parent: BinaryIO, hand_over: Callable[[bytes], object]) -> None:
    """In a thread, so that the lab ends with its parent even if the event loop is stuck."""
    for line in parent:
        with suppress(RuntimeError):  # the flight is over
            hand_over(line)
    os._exit(1)


async def _obey_all(flight: LabFlight, lines: asyncio.Queue[bytes]) -> None:
    decoder = msgspec.json.Decoder(Command)
    while True:
        await obey(flight, decoder.decode(await lines.get()))
        _tell(Obeyed())


async def _fly(parent: BinaryIO) -> Landed:
    order = msgspec.json.decode(parent.readline(), type=Order)
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()
    threading.Thread(
        target=_listen,
        args=(parent, lambda line: loop.call_soon_threadsafe(lines.put_nowait, line)),
        daemon=True,
    ).start()
    flight = LabFlight(order, _tell)
    host_sockets = [socket.socket(fileno=int(each)) for each in sys.argv[1:]]
    tasks = (
        asyncio.create_task(flight.fly(host_sockets)),
        asyncio.create_task(_obey_all(flight, lines)),
    )
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    landed = done.pop().result()
    assert landed
    return landed


def main() -> None:
    if os.getpid() != 1:
        sys.exit("this must run in namespaces of its own: use `fanetd lab`")
    try:
        _tell(asyncio.run(_fly(os.fdopen(0, "rb"))))
    except UserError as error:
        _tell(Failed(str(error)))


if __name__ == "__main__":
    main()
