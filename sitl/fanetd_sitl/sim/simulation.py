"""A flight in virtual time, packet by packet."""

import time
from collections.abc import Callable
from pathlib import Path

from fanetd.core.motion.tracker import Tracker
from fanetd.core.node import IP_AND_UDP_BYTES
from fanetd.core.protocols.base import Role
from fanetd.core.protocols.packets import PacketProtocol
from fanetd_sitl.ns3.network import Ns3Network
from fanetd_sitl.ns3.settings import NS3_ROUTERS
from fanetd_sitl.routers import DEFAULT_PROTOCOL, choose_router
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.scoring.labels import Labels
from fanetd_sitl.scoring.result import Result
from fanetd_sitl.scoring.scorer import Packet
from fanetd_sitl.sim.carried import CarriedTraffic
from fanetd_sitl.sim.control import GroundControl
from fanetd_sitl.sim.hosts import NO_ROUTE, Host
from fanetd_sitl.sim.navigation import Navigation
from fanetd_sitl.sim.packets import choose_hop, report_hop
from fanetd_sitl.sim.second_radio import HOP_S, SecondRadio
from fanetd_sitl.trial import Trial
from fanetd_sitl.world.medium import Frame
from fanetd_sitl.world.paths import best_next_hops
from fanetd_sitl.world.world import Snapshot

TIME_TO_LIVE = 64
TICKS_PER_COUNTER_POLL = 2


class Simulation(Trial):
    """See docs/simulator.md."""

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
        trackers = [Tracker() for _ in nodes]
        self.hosts = [
            Host(self, index, self.router, trackers[index], self.next_hops[index])
            for index in (nodes if self.router.is_fanetd else [])
        ]
        self.second_radios = [
            SecondRadio(self, self.beams, self.hosts, index)
            for index in range(len(self.hosts))
            if self.beams
        ]
        ground = self.hosts[self.scenario.drones :]
        self.control = GroundControl(self, self.router, ground[0]) if ground else None
        """The protocol's controllers, if the scenario has a ground node to run them beside."""
        self._is_per_packet = self.scenario.traffic.per_packet and any(
            isinstance(host.node.protocol, PacketProtocol) for host in self.hosts
        )
        self._carried = None
        if self.hosts and self.scenario.carried_for_s:
            labels = Labels(self.scenario.traffic.packet_bytes, self.scorer.settle_after_s)
            self._carried = CarriedTraffic(self.hosts, self.scenario.drones, labels)
        self._on_drained([], 0.0)
        self._packet_bytes = self.scenario.traffic.packet_bytes + IP_AND_UDP_BYTES
        self._navigation = Navigation(self.world, trackers)
        name = self.router.protocol
        self._ns3 = Ns3Network(self, name, self._hop_ended) if name in NS3_ROUTERS else None
        self._cpu_s = time.process_time() - started

    def run_until(self, time_s: float) -> None:
        started = time.process_time()
        self.now = max(self.now, min(time_s, self.end))
        self.agenda.run_until(self.now)
        self._cpu_s += time.process_time() - started

    def run(self) -> Result:
        """Fly to the end, and score the flight."""
        self.run_until(self.end)
        result = self._result("sim", str(self.router))
        result.cpu_s = self._cpu_s
        if self._ns3:
            self._ns3.program.close()
            result.cpu_s += self._ns3.program.cpu_s
        return result

    def _originate(self, packet: Packet, now: float) -> None:
        if self._ns3:
            self._ns3.originate(packet)
        elif self._carried:
            self._carried.send(packet, now)
        elif self.second_radios:
            self._try_ring(packet, now)
        else:
            self._forward(packet, packet.flow.source, now)

    def _try_ring(self, packet: Packet, now: float) -> None:
        """As in the kernel, a packet that has left the ring stays on the mesh."""
        assert self.beams
        node, sink = packet.path[-1], packet.flow.sink
        if node == sink:
            packet.latency = now - packet.sent_at
        elif (next_hop := self.second_radios[node].next_hops.get(sink)) is None:
            self._forward(packet, node, now)
        elif self.beams.carries(node, next_hop, now) and len(packet.path) <= TIME_TO_LIVE:
            packet.cross_ring(next_hop)
            self.agenda.at(now + HOP_S, self._try_ring, packet)
        else:
            packet.fate = "link"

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

    def _known_until(self, now: float) -> float:
        return self._ns3.booked_until if self._ns3 else now

    def _roles(self) -> list[Role | None]:
        return [host.node.protocol.role if host.is_running else None for host in self.hosts]

    def _on_drained(self, emptied: list[int], now: float) -> None:
        for host, level in zip(self.hosts, self.batteries.levels, strict=False):
            host.node.on_battery(level, now)
        for host, station in zip(self.hosts, self.medium.stations, strict=False):
            host.node.vitals.count_sent(station.packets_offered, station.bytes_offered, now)
        for drone in emptied if self.hosts else []:
            self.hosts[drone].halt(now)
            self.next_hops[drone][:] = [NO_ROUTE] * self.scenario.nodes

    def _sense(self, snapshot: Snapshot, now: float) -> None:
        if self._ns3:
            self._ns3.catch_up(snapshot, now)
            return
        if not self.hosts:
            self.next_hops = best_next_hops(snapshot.delivery).tolist()
            return
        self._navigation.report(snapshot, now)
        if self.scenario.radio.station_counters and snapshot.tick % TICKS_PER_COUNTER_POLL == 0:
            for index, host in enumerate(self.hosts):
                if host.is_running:
                    host.node.on_counters(self.station_counters(index), now)
                    host.act(now)
