"""Gives each node a second interface and an antenna driver, and carries frames between beams."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec

from fanetd.core.ring.settings import RingSettings
from fanetd_sitl.addressing import link_address
from fanetd_sitl.lab.network import add_second_radios
from fanetd_sitl.lab.traffic import CarriedTraffic, TestTraffic
from fanetd_sitl.lab.udp import LOOPBACK, UdpPort
from fanetd_sitl.world.beams import Beams


class SecondRadios:
    def __init__(self, nodes: int, settings: RingSettings, beams: Beams) -> None:
        assert settings.interface
        self._beams, self._antenna_port = beams, settings.antenna_port
        self._ports = add_second_radios(nodes, settings.interface)
        self._nodes = {link_address(node): node for node in range(nodes)}

    def switch_on(self, traffic: TestTraffic | CarriedTraffic, clock: Callable[[], float]) -> None:
        self._traffic, self._clock = traffic, clock
        for node, port in enumerate(self._ports):
            UdpPort(node, (LOOPBACK, self._antenna_port)).on_data = partial(self._point, node)
            asyncio.get_running_loop().add_reader(port, self._on_frame, node)

    def _point(self, node: int, pointing: bytes) -> None:
        with suppress(msgspec.DecodeError, LookupError, TypeError):  # any program may send here
            self._beams.point(node, msgspec.json.decode(pointing), self._clock())

    def _on_frame(self, sender: int) -> None:
        with suppress(OSError):  # an interface may be down
            data = self._ports[sender].recv(2048)
            receiver, packet = self._nodes.get(data[:6]), self._traffic.packet_in(data)
            if packet:
                packet.fate = "link"
            if receiver is not None and self._beams.carries(sender, receiver, self._clock()):
                if packet:
                    packet.cross_ring(receiver)
                self._ports[receiver].send(data)
