"""Lets a protocol that decides packet by packet do so, in place of its routes."""

from fanetd.core.protocols.packets import PacketProtocol
from fanetd_sitl.addressing import FIRST_ADDRESS
from fanetd_sitl.scoring.scorer import Packet
from fanetd_sitl.sim.hosts import NO_ROUTE, Host
from fanetd_sitl.world.medium import Frame


def choose_hop(host: Host, packet: Packet, route: int, now: float) -> tuple[int, int]:
    """The next hop, and the bytes that its header adds. A stopped router leaves only its route."""
    protocol = host.node.protocol
    if not (host.is_running and isinstance(protocol, PacketProtocol)):
        return route, 0
    hop = protocol.forward(FIRST_ADDRESS + packet.flow.sink, packet.header, now)
    if hop is None:
        return NO_ROUTE, 0
    packet.header = hop.header
    return hop.link.address - FIRST_ADDRESS, hop.header_bytes


def report_hop(host: Host, frame: Frame, acknowledged: bool, now: float) -> None:
    protocol, link = host.node.protocol, host.node.links.known.get(FIRST_ADDRESS + frame.receiver)
    if host.is_running and link and isinstance(protocol, PacketProtocol):
        delay = now - frame.queued_at if acknowledged else None
        protocol.on_acknowledgement(link, FIRST_ADDRESS + frame.payload.flow.sink, delay, now)
        host.act(now)
