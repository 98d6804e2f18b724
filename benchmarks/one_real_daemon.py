"""Prints the CPU of one real daemon that stands in the middle of a simulated swarm.

A hundred real daemons do not fit a small machine, but the simulator keeps real time.
It must run in namespaces of its own; `simulator.py` starts it.
"""

import os
import select
import struct
import sys
import time

from fanetd.config import DEFAULT_PORT
from fanetd.keys import read_keys
from fanetd_sitl.addressing import FIRST_ADDRESS, link_address
from fanetd_sitl.lab.ethernet import IPV4, read_frame, udp_port
from fanetd_sitl.lab.messages import Order
from fanetd_sitl.lab.network import build_network, node_folder
from fanetd_sitl.lab.routing import RoutingProcess
from fanetd_sitl.routers import Router
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.simulation import Simulation
from fanetd_sitl.world.medium import BROADCAST

MEASURED_FROM_S, SECONDS = 20, 50
UDP_PAYLOAD_AT = 42


class RealHost:
    """Takes the place of one simulated host, and passes its frames to a real kernel."""

    is_running = False  # as far as the simulator need know

    def __init__(self, index, port, unused_node):
        self.index, self.port, self.node = index, port, unused_node

    def receive(self, frame, now):
        to_all = frame.receiver == BROADCAST
        destination = 2**32 - 1 if to_all else FIRST_ADDRESS + self.index
        fields = [0x4500, frame.size, 0, 0x4011, 0, FIRST_ADDRESS + frame.sender, destination]
        fields[4] = -sum(fields) % 0xFFFF  # the IP checksum
        udp = struct.pack("!4H", DEFAULT_PORT, DEFAULT_PORT, len(frame.payload) + 8, 0)
        ends = (b"\xff" * 6 if to_all else link_address(self.index)) + link_address(frame.sender)
        self.port.send(ends + IPV4 + struct.pack("!HHIHHII", *fields) + udp + frame.payload)


def main(drones, side):
    assert os.getpid() == 1
    scenario = load_scenario(
        "rural",
        drones=drones - 1,
        ground=[[side / 2, side / 2, 125]],
        area_m=[side, side, 250],
        traffic={"packets_per_s": 1},
    )
    real, simulation = drones - 1, Simulation(scenario, seed=101)
    port = build_network(drones, prepare_for_routing=False)[real]
    daemon = RoutingProcess(Order(scenario, Router()), real)
    daemon.spawn()
    simulation.hosts[real].halt(0)
    for host in simulation.hosts:
        host.node.set_keys(read_keys(node_folder(real) / "swarm.key"))
    simulation.hosts[real] = RealHost(real, port, simulation.hosts[real].node)
    simulation.run_until(1)  # loads the filter

    take_off, cpu_before = time.monotonic() - 1, None
    while (now := time.monotonic() - take_off) < SECONDS:
        simulation.run_until(now)
        if cpu_before is None and now > MEASURED_FROM_S:
            cpu_before = daemon.cpu_s()
        if select.select([port], [], [], 0.002)[0] and udp_port(data := port.recv(2048)):
            frame = read_frame(real, drones, data)
            frame.payload = data[UDP_PAYLOAD_AT:]
            simulation.medium.send(frame, now)
    reached = sum(FIRST_ADDRESS + real in host.node.routes for host in simulation.hosts[:real])
    assert reached > drones / 2, "the real daemon never joined the swarm"
    print(f"{(daemon.cpu_s() - cpu_before) / (SECONDS - MEASURED_FROM_S):.2%}")


main(*map(int, sys.argv[1:]))
