"""Connects each drone's built-in autopilot to its daemon, over the drone's own loopback."""

import asyncio
import socket
from contextlib import suppress

from fanetd_sitl.autopilots.builtin import BuiltinAutopilot
from fanetd_sitl.lab.configuration import MAVLINK_PORT
from fanetd_sitl.lab.network import inside
from fanetd_sitl.world.world import Snapshot, World


class BuiltinLink:
    def __init__(self, world: World, drone: int) -> None:
        self.autopilot = BuiltinAutopilot(world, drone)
        with inside(drone):
            self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.bind(("127.0.0.1", 0))
        asyncio.get_running_loop().add_reader(self._socket, self._answer)

    def tick(self, snapshot: Snapshot) -> None:
        self._send(self.autopilot.tick(snapshot))

    def _answer(self) -> None:
        self._send(self.autopilot.receive(self._socket.recv(4096)))

    def _send(self, data: bytes) -> None:
        if data:
            with suppress(OSError):
                self._socket.sendto(data, ("127.0.0.1", MAVLINK_PORT))
