"""Sends the scenario's test packets through the nodes' real sockets and kernel routes."""

import asyncio
import socket
from collections.abc import Callable

from fanetd_sitl.addressing import ip_address
from fanetd_sitl.lab.ethernet import TEST_PORT, test_payload
from fanetd_sitl.lab.network import inside
from fanetd_sitl.scoring.scorer import SETTLE_AFTER_S, Packet

ID_BYTES = 8


class TestTraffic:
    def __init__(self, nodes: int, packet_bytes: int, clock: Callable[[], float]) -> None:
        self._padding = bytes(packet_bytes - ID_BYTES)
        self._clock = clock
        self._sent = 0
        self._packets: dict[bytes, Packet] = {}
        self._destinations = [(ip_address(node), TEST_PORT) for node in range(nodes)]
        self._sockets = [self._open(node) for node in range(nodes)]

    def _open(self, node: int) -> socket.socket:
        with inside(node):
            endpoint = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        endpoint.bind(("", TEST_PORT))
        asyncio.get_running_loop().add_reader(endpoint, self._arrive, endpoint)
        return endpoint

    def send(self, packet: Packet) -> None:
        self._sent += 1
        identity = self._sent.to_bytes(ID_BYTES)
        self._packets[identity] = packet
        packet.fate = "no_route"  # until the radio sees it
        try:
            self._sockets[packet.flow.source].sendto(
                identity + self._padding, self._destinations[packet.flow.sink]
            )
        except OSError:
            del self._packets[identity]

    def _arrive(self, endpoint: socket.socket) -> None:
        if packet := self._packets.pop(endpoint.recv(2048)[:ID_BYTES], None):
            packet.latency = max(0.0, self._clock() - packet.sent_at)

    def packet_in(self, frame: bytes) -> Packet | None:
        payload = test_payload(frame)
        return self._packets.get(payload[:ID_BYTES]) if payload else None

    def forget_lost(self, now: float) -> None:
        oldest = now - SETTLE_AFTER_S
        self._packets = {key: each for key, each in self._packets.items() if each.sent_at > oldest}
