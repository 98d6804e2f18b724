"""Finds the UDP datagrams in a classic pcap file, such as tcpdump and the lab write."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from fanetd.errors import UserError

# By a file's first bytes: its byte order, and the ticks in a second.
_VARIANTS = {
    b"\xd4\xc3\xb2\xa1": ("<", 1e6),
    b"\xa1\xb2\xc3\xd4": (">", 1e6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e9),
    b"\xa1\xb2\x3c\x4d": (">", 1e9),
}
_PCAPNG = b"\x0a\x0d\x0d\x0a"
# By link type: where the EtherType is, and where the packet begins.
_LINKS = {1: (12, 14), 101: (None, 0), 228: (None, 0), 113: (14, 16), 276: (0, 20)}
_IP = struct.Struct("!B5xHxB2xII")
_UDP = struct.Struct("!2xHH2x")
IPV4, UDP, FRAGMENT_BITS = b"\x08\x00", 17, 0x3FFF
LARGEST_PACKET = 1 << 18


class Datagram(NamedTuple):
    time: float
    source: int
    destination: int
    payload: bytes
    is_whole: bool


class CutShort(UserError):
    """The packets before this one were good."""


def read_datagrams(file: BinaryIO, port: int) -> Iterator[Datagram]:
    order, ticks, link_type = _read_header(file)
    type_at, packet_at = _LINKS[link_type]
    record = struct.Struct(f"{order}III4x")
    while header := file.read(record.size):
        seconds, fraction, length = record.unpack(header.ljust(record.size, b"\xff"))
        frame = file.read(min(length, LARGEST_PACKET))
        if len(frame) < length:
            raise CutShort("the capture ends inside a packet")
        is_ipv4 = type_at is None or frame[type_at : type_at + 2] == IPV4
        if is_ipv4 and (found := _find(frame[packet_at:], port, seconds + fraction / ticks)):
            yield found


def _read_header(file: BinaryIO) -> tuple[str, float, int]:
    header = file.read(24)
    if header.startswith(_PCAPNG):
        raise UserError("it is pcapng: convert it with `tcpdump -r FILE -w FILE.pcap`")
    if len(header) < 24 or header[:4] not in _VARIANTS:
        raise UserError("it is neither a pcap file nor a flight record")
    order, ticks = _VARIANTS[header[:4]]
    link_type = struct.unpack_from(f"{order}I", header, 20)[0] & 0xFFFF
    if link_type not in _LINKS:
        raise UserError(
            f"its link type is {link_type}: capture on the mesh interface, not in monitor mode"
        )
    return order, ticks, link_type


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
