"""A flight in virtual time, packet by packet."""

import time
from collections.abc import Callable
from pathlib import Path

from fanetd.core.node import IP_AND_UDP_BYTES
from fanetd.core.protocols.base import Role
from fanetd.core.protocols.packets import PacketProtocol
from fanetd_sitl.ns3.network import Ns3Network
from fanetd_sitl.routers import DEFAULT_PROTOCOL, ORACLE, choose_router
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.scoring.result import Result
from fanetd_sitl.scoring.scorer import Packet
from fanetd_sitl.sim.control import GroundControl
from fanetd_sitl.sim.fanetd_network import FanetdNetwork
from fanetd_sitl.sim.hosts import NO_ROUTE, Host
from fanetd_sitl.sim.network import TIME_TO_LIVE, Network, Oracle
from fanetd_sitl.sim.packets import choose_hop, report_hop
from fanetd_sitl.trial import Trial
from fanetd_sitl.world.medium import Frame
from fanetd_sitl.world.world import Snapshot


class Simulation(Trial):
    """Stands in for the kernels, which forward by `next_hops`. See docs/simulator.md."""

    def __init__(
        self,
        scenario: str | Path | Scenario = "rural",
        *,
        protocol: str = DEFAULT_PROTOCOL,
        policy: str | None = None,
        model: str | Path | None = None,
        seed: int = 1,
        seconds: float | None = None,
        record: bool = False,
    ) -> None:
        started = time.process_time()
        self.router = choose_router(protocol, "sim", policy, model)
        super().__init__(load_scenario(scenario, seconds=seconds), seed, record)
        self.now = 0.0
        self.on_forward: Callable[[Packet, int, int, float], int] | None = None
        """Called per packet with (packet, node, next hop or -1, now); returns the hop to use."""
        self.on_outcome: Callable[[Packet, int, int, bool, float], None] | None = None
        """Called per hop with (packet, sender, receiver, acknowledged, now)."""

        nodes = range(self.scenario.nodes)
        self.next_hops = [[NO_ROUTE for _ in nodes] for _ in nodes]
        self.hosts: list[Host] = []
        """One for each node, if fanetd routes."""
        self.control: GroundControl | None = None
        """The protocol's controllers, if the scenario has a ground node to run them beside."""
        self.network = self._start_network()
        self._is_per_packet = self.scenario.traffic.per_packet and any(
            isinstance(host.node.protocol, PacketProtocol) for host in self.hosts
        )
        self._packet_bytes = self.scenario.traffic.packet_bytes + IP_AND_UDP_BYTES
        self._cpu_s = time.process_time() - started

    def _start_network(self) -> Network:
        if self.router.is_fanetd:
            network = FanetdNetwork(self, self.router, self.next_hops, self._forward)
            self.hosts, self.control = network.hosts, network.control
            return network
        if self.router.protocol == ORACLE:
            return Oracle(self.next_hops, self._forward)
        return Ns3Network(self, self.router.protocol, self._hop_ended)

    def run_until(self, time_s: float) -> None:
        started = time.process_time()
        self.now = max(self.now, min(time_s, self.end))
        self.agenda.run_until(self.now)
        self._cpu_s += time.process_time() - started

    def run(self) -> Result:
        """Fly to the end, and score the flight."""
        self.run_until(self.end)
        result = self._result("sim", str(self.router))
        result.cpu_s = self._cpu_s + self.network.close()
        return result

    def _forward(self, packet: Packet, node: int, now: float) -> None:
        next_hop, size = self.next_hops[node][packet.flow.sink], self._packet_bytes
        if self._is_per_packet:
            next_hop, header_bytes = choose_hop(self.hosts[node], packet, next_hop, now)
            size += header_bytes
        if self.on_forward:
            next_hop = self.on_forward(packet, node, next_hop, now)
        if next_hop != NO_ROUTE and len(packet.path) <= TIME_TO_LIVE:
            self.medium.send(Frame(node, next_hop, size, packet, False), now)
        else:
            packet.fate = "no_route"

    def _deliver(self, receiver: int, frame: Frame, now: float) -> None:
        if type(frame.payload) is bytes:
            self.hosts[receiver].receive(frame, now)
            return
        packet: Packet = frame.payload
        packet.path.append(receiver)
        if receiver == packet.flow.sink:
            packet.latency = now - packet.sent_at
        else:
            self.relays.add(receiver)
            self._forward(packet, receiver, now)

    def _finished(self, frame: Frame, fate: str, now: float) -> None:
        if type(frame.payload) is bytes:
            return
        if not frame.arrived:
            frame.payload.fate = fate
        if self._is_per_packet:
            report_hop(self.hosts[frame.sender], frame, fate == "acknowledged", now)
        if self.on_outcome:
            self.on_outcome(
                frame.payload, frame.sender, frame.receiver, fate == "acknowledged", now
            )

    def _originate(self, packet: Packet, now: float) -> None:
        self.network.originate(packet, now)

    def _sense(self, snapshot: Snapshot, now: float) -> None:
        self.network.sense(snapshot, now)

    def _on_drained(self, emptied: list[int], now: float) -> None:
        self.network.on_drained(emptied, now)

    def _roles(self) -> list[Role | None]:
        return self.network.roles()

    def _known_until(self, now: float) -> float:
        return self.network.known_until(now)
