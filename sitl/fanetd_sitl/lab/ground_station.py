"""Joins the ground node's MAVLink port to a ground station on the host's loopback.

The host's side is a socket per vehicle, made before the namespaces are and connected to that one
port. Only the lab's own process holds them, so the nodes gain no way out. The station sees each
vehicle at an address of its own, as it would on the mesh, so nothing here needs to read MAVLink.
"""

import asyncio
import socket
from contextlib import suppress

from fanetd.errors import UserError
from fanetd_sitl.addressing import ip_address
from fanetd_sitl.lab.udp import LONGEST_DATAGRAM, LOOPBACK, Address, UdpPort
from fanetd_sitl.scenarios.schema import Scenario

GROUND_PORT = 14550


def ground_address(scenario: Scenario) -> Address:
    return ip_address(scenario.drones), GROUND_PORT


def open_host_sockets(scenario: Scenario, port: int) -> list[socket.socket]:
    if not scenario.ground:
        raise UserError(
            f"a ground station needs a ground node, and {scenario.name} has none: fly "
            "`ground-station` or `ladder`, or add `ground = [[0, 0, 2]]` to your scenario"
        )
    sockets = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(scenario.drones)]
    for each in sockets:
        each.connect((LOOPBACK, port))
    return sockets


class GroundBridge:
    def __init__(self, scenario: Scenario, host_sockets: list[socket.socket]) -> None:
        self._on_host = {ip_address(drone): each for drone, each in enumerate(host_sockets)}
        self._vehicles: dict[socket.socket, Address] = {}
        self._on_mesh = UdpPort(scenario.drones, ("", GROUND_PORT))
        self._on_mesh.on_data = self._to_station
        for each in host_sockets:
            each.setblocking(False)
            asyncio.get_running_loop().add_reader(each, self._to_vehicle, each)

    def _to_station(self, data: bytes) -> None:
        sender = self._on_mesh.last_sender
        if sender and (on_host := self._on_host.get(sender[0])):
            self._vehicles[on_host] = sender
            with suppress(OSError):  # no station is listening yet
                on_host.send(data)

    def _to_vehicle(self, on_host: socket.socket) -> None:
        with suppress(OSError):
            data = on_host.recv(LONGEST_DATAGRAM)
            if vehicle := self._vehicles.get(on_host):
                self._on_mesh.send(data, vehicle)
