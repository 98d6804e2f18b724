"""Numbers test packets, so that they are known again when only their bytes arrive."""

from collections import OrderedDict

from fanetd_sitl.scoring.scorer import Packet

ID_BYTES = 8


class Labels:
    def __init__(self, packet_bytes: int, settle_after_s: float) -> None:
        self._padding = bytes(packet_bytes - ID_BYTES)
        self._settle_after_s = settle_after_s
        self._sent = 0
        self._packets: OrderedDict[bytes, Packet] = OrderedDict()

    def payload_for(self, packet: Packet) -> bytes:
        packets, oldest = self._packets, packet.sent_at - self._settle_after_s
        while packets and next(iter(packets.values())).sent_at < oldest:
            packets.popitem(last=False)
        self._sent += 1
        packets[label := self._sent.to_bytes(ID_BYTES)] = packet
        return label + self._padding

    def find(self, payload: bytes) -> Packet | None:
        return self._packets.get(payload[:ID_BYTES])

    def arrive(self, payload: bytes, now: float, carried_hops: int = 0) -> None:
        if packet := self._packets.pop(payload[:ID_BYTES], None):
            packet.latency, packet.carried_hops = max(0.0, now - packet.sent_at), carried_hops
