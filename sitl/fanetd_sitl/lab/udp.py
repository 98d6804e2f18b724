"""A UDP socket that the lab holds on a node."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

from fanetd_sitl.lab.network import inside

Address = tuple[str, int]

LOOPBACK = "127.0.0.1"
LONGEST_DATAGRAM = 65_535


class UdpPort:
    """It talks to `peer` if there is one, or else to whoever spoke last."""

    def __init__(self, node: int, address: Address, peer: Address | None = None) -> None:
        self.on_data: Callable[[bytes], None] = lambda _: None
        self.last_sender: Address | None = None
        self._peer = peer
        with inside(node):
            self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.bind(address)
        asyncio.get_running_loop().add_reader(self._socket, self._read)

    def send(self, data: bytes, to: Address | None = None) -> None:
        if data and (to := to or self._peer or self.last_sender):
            with suppress(OSError):  # there may be no route just now
                self._socket.sendto(data, to)

    def _read(self) -> None:
        with suppress(BlockingIOError):
            data, self.last_sender = self._socket.recvfrom(LONGEST_DATAGRAM)
            self.on_data(data)
