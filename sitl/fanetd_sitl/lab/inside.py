"""The first process of a lab's namespaces. `launch` starts it; see there for its lifetime."""

import asyncio
import os
import sys
import threading

import msgspec

from fanetd.errors import UserError
from fanetd_sitl.lab.flight import LabFlight
from fanetd_sitl.lab.messages import Failed, Message, Order


def _tell(message: Message) -> None:
    try:
        sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(1)


def _exit_with_parent() -> None:
    while os.read(0, 4096):
        pass
    os._exit(1)


def main() -> None:
    if os.getpid() != 1:
        sys.exit("this must run in namespaces of its own: use `fanetd lab`")
    order = msgspec.json.decode(sys.stdin.buffer.readline(), type=Order)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        _tell(asyncio.run(LabFlight(order, _tell).fly()))
    except UserError as error:
        _tell(Failed(str(error)))


if __name__ == "__main__":
    main()
