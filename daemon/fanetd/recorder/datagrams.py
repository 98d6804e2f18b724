"""Finds the UDP datagrams in a capture."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from fanetd.errors import UserError
from fanetd.recorder.capture import read_packets

# By link type: where the EtherType is, and where the packet begins.
_LINKS = {1: (12, 14), 101: (None, 0), 228: (None, 0), 113: (14, 16), 276: (0, 20)}
_IP = struct.Struct("!B5xHxB2xII")
_UDP = struct.Struct("!2xHH2x")
IPV4, UDP, FRAGMENT_BITS = b"\x08\x00", 17, 0x3FFF


class Datagram(NamedTuple):
    time: float
    source: int
    destination: int
    payload: bytes
    is_whole: bool


def read_datagrams(file: BinaryIO, port: int) -> Iterator[Datagram]:
    link_types = set()
    for time, link_type, frame in read_packets(file):
        link_types.add(link_type)
        if link_type in _LINKS:
            type_at, packet_at = _LINKS[link_type]
            is_ipv4 = type_at is None or frame[type_at : type_at + 2] == IPV4
            if is_ipv4 and (found := _find(frame[packet_at:], port, time)):
                yield found
    if link_types and link_types.isdisjoint(_LINKS):
        raise UserError(
            f"its link type is {min(link_types)}: "
            "capture on the mesh interface, not in monitor mode"
        )


def _find(packet: bytes, port: int, time: float) -> Datagram | None:
    if len(packet) < _IP.size:
        return None
    first, fragment, protocol, source, destination = _IP.unpack_from(packet)
    udp = packet[(first & 15) * 4 :]
    if first >> 4 != 4 or protocol != UDP or fragment & FRAGMENT_BITS or len(udp) < _UDP.size:
        return None
    to_port, length = _UDP.unpack_from(udp)
    if to_port != port:
        return None
    return Datagram(time, source, destination, udp[_UDP.size : length], len(udp) >= length)
