"""Stands in for a node's second radio, its routing table and its antenna driver."""

from fanetd.core.outputs import Pin, Send, SetRoute
from fanetd.core.ring.pointing import POINT_EVERY_S, describe_pointing
from fanetd_sitl.addressing import FIRST_ADDRESS
from fanetd_sitl.scoring.scorer import Packet
from fanetd_sitl.sim.hosts import Host
from fanetd_sitl.sim.network import TIME_TO_LIVE, Forward
from fanetd_sitl.trial import Trial
from fanetd_sitl.world.beams import Beams

HOP_S = 50e-6


class SecondRadio:
    def __init__(self, trial: Trial, beams: Beams, hosts: list[Host], index: int) -> None:
        self._agenda, self._beams, self._hosts, self._index = trial.agenda, beams, hosts, index
        hosts[index].on_second_radio = self._carry_out
        self.next_hops: dict[int, int] = {}
        """By destination, while the ring is up."""
        self._agenda.at(0.0, self._point, None)

    def _point(self, _: None, now: float) -> None:
        host = self._hosts[self._index]
        if host.is_running and (ring := host.node.ring):
            if not ring.member:  # the router has just started
                self.next_hops.clear()
                ring.on_radio(host.node.interface.link_address, now)
                host.act(now)
            self._beams.point(self._index, describe_pointing(ring, now), now)
        self._agenda.at(now + POINT_EVERY_S, self._point, None)

    def _carry_out(self, output: Send | SetRoute | Pin, now: float) -> None:
        if isinstance(output, Send):
            self._agenda.at(now + HOP_S, self._arrive, output)
        elif isinstance(output, SetRoute) and output.next_hop:
            self.next_hops[output.prefix - FIRST_ADDRESS] = output.next_hop - FIRST_ADDRESS
        elif isinstance(output, SetRoute):
            self.next_hops.pop(output.prefix - FIRST_ADDRESS, None)

    def _arrive(self, send: Send, now: float) -> None:
        assert send.to
        host = self._hosts[receiver := send.to - FIRST_ADDRESS]
        if host.is_running and host.node.ring and self._beams.carries(self._index, receiver, now):
            host.node.ring.on_frame(send.datagram, FIRST_ADDRESS + self._index, now)
            host.act(now)


class RingTraffic:
    """Gives every node a second radio, and sends packets by the ring where it has a route."""

    def __init__(self, trial: Trial, beams: Beams, hosts: list[Host], by_mesh: Forward) -> None:
        self._agenda, self._beams, self._by_mesh = trial.agenda, beams, by_mesh
        self.radios = [SecondRadio(trial, beams, hosts, index) for index in range(len(hosts))]

    def send(self, packet: Packet, now: float) -> None:
        """As in the kernel, a packet that has left the ring stays on the mesh."""
        node, sink = packet.path[-1], packet.flow.sink
        if node == sink:
            packet.latency = now - packet.sent_at
        elif (next_hop := self.radios[node].next_hops.get(sink)) is None:
            self._by_mesh(packet, node, now)
        elif self._beams.carries(node, next_hop, now) and len(packet.path) <= TIME_TO_LIVE:
            packet.cross_ring(next_hop)
            self._agenda.at(now + HOP_S, self.send, packet)
        else:
            packet.fate = "link"
