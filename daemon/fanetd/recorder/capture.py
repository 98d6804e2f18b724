"""Reads the packets of a capture: pcap, as tcpdump and the lab write it, or Wireshark's pcapng."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from fanetd.errors import UserError

# By a pcap file's first bytes: its byte order, and the ticks in a second.
_PCAP = {
    b"\xd4\xc3\xb2\xa1": ("<", 1e6),
    b"\xa1\xb2\xc3\xd4": (">", 1e6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e9),
    b"\xa1\xb2\x3c\x4d": (">", 1e9),
}
# pcapng's types of block, and the option that gives an interface's ticks.
_SECTION, _INTERFACE, _PACKET, _RESOLUTION = b"\x0a\x0d\x0d\x0a", 1, 6, 9
_GZIP = b"\x1f\x8b"
LARGEST_BLOCK = 1 << 24
LATEST_TIME = 1 << 32


class Packet(NamedTuple):
    time: float
    link_type: int
    frame: bytes


class CutShort(UserError):
    """The packets before this one were good."""

    def __init__(self) -> None:
        super().__init__("the capture is cut short or damaged after these packets")


def read_packets(file: BinaryIO) -> Iterator[Packet]:
    magic = file.read(4)
    if magic in _PCAP:
        return _read_pcap(file, *_PCAP[magic])
    if magic == _SECTION:
        return _read_pcapng(file)
    if magic.startswith(_GZIP):
        raise UserError("it is compressed: unpack it with gunzip")
    raise UserError("it is neither a packet capture nor a flight record")


def _take(file: BinaryIO, size: int) -> bytes:
    if not 0 <= size <= LARGEST_BLOCK or len(content := file.read(size)) < size:
        raise CutShort
    return content


def _read_pcap(file: BinaryIO, order: str, ticks: float) -> Iterator[Packet]:
    link_type = struct.unpack(f"{order}16xI", _take(file, 20))[0] & 0xFFFF
    while first := file.read(1):
        seconds, fraction, length = struct.unpack(f"{order}III4x", first + _take(file, 15))
        yield Packet(seconds + fraction / ticks, link_type, _take(file, length))


def _read_pcapng(file: BinaryIO) -> Iterator[Packet]:
    kind, order = _SECTION, "<"
    interfaces: list[tuple[int, float]] = []
    while kind:
        head = _take(file, 8)  # the block's length, and its first word
        if kind == _SECTION:
            order, interfaces = ">" if head[4] == 0x1A else "<", []
        number, length = struct.unpack(f"{order}II", kind + head[:4])
        body = head[4:] + _take(file, length - 12)
        try:
            if number == _INTERFACE:
                interfaces.append((struct.unpack_from(f"{order}H", body)[0], _ticks(body, order)))
            elif number == _PACKET:
                interface, high, low, size = struct.unpack_from(f"{order}IIII", body)
                link_type, ticks = interfaces[interface]
                time = min((high << 32 | low) / ticks, LATEST_TIME)
                yield Packet(time, link_type, body[20 : 20 + size])
        except (struct.error, IndexError):
            raise CutShort from None
        kind = file.read(4)


def _ticks(interface: bytes, order: str) -> float:
    at = 8
    while at + 8 <= len(interface):
        option, size = struct.unpack_from(f"{order}HH", interface, at)
        if option == _RESOLUTION:
            is_binary, power = divmod(interface[at + 4], 128)
            return (2.0 if is_binary else 10.0) ** power
        at += 4 + (size + 3 & ~3)
    return 1e6
