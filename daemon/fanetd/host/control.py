"""Where the control socket is, and how commands ask it. Kept light, so that they start fast.

A request is one line of JSON, and so is its answer.
"""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fanetd.errors import UserError

RUNTIME_FOLDER = Path("/run/fanetd")
SOCKET_NAME = "control.sock"


class NobodyListens(UserError):
    pass


@contextmanager
def socket_address(folder: Path) -> Iterator[str]:
    """Goes through a descriptor, because a socket's path may have only 107 bytes."""
    descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET_NAME}"
    finally:
        os.close(descriptor)


def ask(folder: Path | None, request: dict[str, Any]) -> Any:
    folder = folder or RUNTIME_FOLDER
    try:
        with socket_address(folder) as address, socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(5)
            connection.connect(address)
            connection.sendall(json.dumps(request).encode() + b"\n")
            answer = json.loads(connection.makefile("rb").readline())
    except (FileNotFoundError, ConnectionRefusedError):
        raise NobodyListens(
            f"no daemon is listening in {folder}: start `fanetd run`, or give its --state-dir"
        ) from None
    except PermissionError:
        raise UserError(
            f"this user may not ask the daemon in {folder}: use sudo, or join that folder's group"
        ) from None
    except (OSError, ValueError) as error:
        raise UserError(f"the daemon in {folder} did not answer: {error}") from None
    if "error" in answer:
        raise UserError(answer["error"])
    return answer["result"]
