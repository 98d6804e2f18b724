"""Stands in for the applications that use the courier: one on each drone, and one at the depot."""

from fanetd_sitl.scoring.labels import Labels
from fanetd_sitl.scoring.scorer import Packet
from fanetd_sitl.sim.hosts import Host


class CarriedTraffic:
    def __init__(self, hosts: list[Host], depot: int, labels: Labels) -> None:
        self._hosts, self._depot, self._labels = hosts, hosts[depot], labels
        self._depot.on_saved = self._collect

    def send(self, packet: Packet, now: float) -> None:
        host, payload = self._hosts[packet.flow.source], self._labels.payload_for(packet)
        packet.fate = "refused"
        if host.is_running and host.node.courier and host.node.courier.post(payload, now):
            packet.fate = "carried"
            host.act(now)

    def _collect(self, now: float) -> None:
        courier = self._depot.node.courier
        if courier and (parcels := list(courier.deliverable(now))):
            for parcel in parcels:
                self._labels.arrive(parcel.payload, now, parcel.hops)
            courier.on_collected([parcel.name for parcel in parcels], now)
            self._depot.act(now)
