"""Answers commands such as `fanetd status` on a Unix socket."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from fanetd.errors import UserError
from fanetd.host.control import SOCKET_NAME, socket_address

log = logging.getLogger(__name__)

Handler = Callable[[dict[str, Any]], Any]


@asynccontextmanager
async def control_server(
    folder: Path, handlers: dict[str, Handler], longest_request: int = 1 << 16
) -> AsyncIterator[None]:
    """Routing matters more than being asked, so a folder that cannot be used is only a warning."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            line = await asyncio.wait_for(reader.readline(), 5)
            writer.write(_respond(msgspec.json.decode(line, type=dict[str, Any]), handlers))
        writer.close()

    try:
        listener = _listen(folder)
    except OSError as error:
        log.warning(
            "no control socket in %s (%s): for `fanetd status`, give another --state-dir",
            folder,
            error.strerror,
        )
        yield
        return
    server = await asyncio.start_unix_server(answer, sock=listener, limit=longest_request)
    try:
        yield
    finally:
        server.close()
        with suppress(OSError):
            (folder / SOCKET_NAME).unlink()


def _respond(request: dict[str, Any], handlers: dict[str, Handler]) -> bytes:
    try:
        if (command := str(request.get("command"))) not in handlers:
            raise UserError(f"this daemon has no command {command!r}")
        response = {"result": handlers[command](request)}
    except UserError as error:
        response = {"error": str(error)}
    return msgspec.json.encode(response) + b"\n"


def _listen(folder: Path) -> socket.socket:
    folder.mkdir(mode=0o750, parents=True, exist_ok=True)
    with socket_address(folder) as address:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(address) == 0:
                raise OSError(0, "another daemon is using it")
        Path(address).unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(address)
        # Status shows where drones are, so it is for the owner and group alone.
        Path(address).chmod(0o660)
    return listener
