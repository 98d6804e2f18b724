"""Sends the scenario's test packets through the nodes' real sockets: by routes, or by courier."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fanetd.core.services.courier.settings import CourierSettings
from fanetd.host.courier.messages import ACCEPTED, LOOPBACK, unpack_answer, unpack_delivery
from fanetd_sitl.addressing import ip_address
from fanetd_sitl.lab.ethernet import TEST_PORT, test_payload
from fanetd_sitl.lab.network import inside
from fanetd_sitl.lab.udp import UdpPort
from fanetd_sitl.scoring.labels import Labels
from fanetd_sitl.scoring.scorer import Packet


class TestTraffic:
    def __init__(self, nodes: int, labels: Labels, clock: Callable[[], float]) -> None:
        self._labels = labels
        self._clock = clock
        self._destinations = [(ip_address(node), TEST_PORT) for node in range(nodes)]
        self._sockets = [self._open(node) for node in range(nodes)]

    def _open(self, node: int) -> socket.socket:
        with inside(node):
            endpoint = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        endpoint.bind(("", TEST_PORT))
        asyncio.get_running_loop().add_reader(endpoint, self._arrive, endpoint)
        return endpoint

    def send(self, packet: Packet) -> None:
        packet.fate = "no_route"  # until the radio sees it
        with suppress(OSError):
            self._sockets[packet.flow.source].sendto(
                self._labels.payload_for(packet), self._destinations[packet.flow.sink]
            )

    def _arrive(self, endpoint: socket.socket) -> None:
        self._labels.arrive(endpoint.recv(2048), self._clock())

    def packet_in(self, frame: bytes) -> Packet | None:
        payload = test_payload(frame)
        return self._labels.find(payload) if payload else None


class CarriedTraffic:
    def __init__(
        self, depot: int, courier: CourierSettings, labels: Labels, clock: Callable[[], float]
    ) -> None:
        self._labels, self._clock, self._courier = labels, clock, courier
        self._senders: dict[int, UdpPort] = {}
        receiver = UdpPort(depot, (LOOPBACK, courier.deliver_port))
        receiver.on_data = partial(self._arrive, receiver)

    def send(self, packet: Packet) -> None:
        if (source := packet.flow.source) not in self._senders:
            port = UdpPort(source, (LOOPBACK, 0), (LOOPBACK, self._courier.send_port))
            self._senders[source], port.on_data = port, self._on_answer
        packet.fate = "refused"  # until the courier says otherwise
        self._senders[source].send(self._labels.payload_for(packet))

    def packet_in(self, frame: bytes) -> Packet | None:
        return None  # parcels are sealed

    def _on_answer(self, answer: bytes) -> None:
        verdict, payload = unpack_answer(answer)
        if verdict == ACCEPTED and (packet := self._labels.find(payload)):
            packet.fate = "carried"

    def _arrive(self, receiver: UdpPort, datagram: bytes) -> None:
        if delivery := unpack_delivery(datagram):
            self._labels.arrive(delivery.payload, self._clock(), delivery.hops)
            receiver.send(delivery.heading)
