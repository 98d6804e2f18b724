"""Sorts the Ethernet frames that nodes send into control traffic and user data."""

from fanetd.config import DEFAULT_PORT
from fanetd.host.radio import BACKGROUND
from fanetd_sitl.addressing import link_address
from fanetd_sitl.world.medium import BROADCAST, Frame

HEADER_BYTES = 14
TEST_PORT = 9077
ROUTER_PORTS = {DEFAULT_PORT, 6696, 4305, 698}  # fanetd, Babel, batmand, OLSR
IPV4, IPV6 = b"\x08\x00", b"\x86\xdd"
ICMP, UDP = 1, 17
ECHO_TYPES = (0, 8)
URGENT_CLASS = 0xC0
_TRANSPORT = HEADER_BYTES + 20
_NODE_PREFIX = link_address(0)[:5]


def read_frame(sender: int, nodes: int, data: bytes) -> Frame | None:
    """None if it is addressed to no radio in the lab."""
    if data[0] & 1:
        receiver = BROADCAST
    elif data[:5] == _NODE_PREFIX and 0 < data[5] <= nodes:
        receiver = data[5] - 1
    else:
        return None
    kind, is_control, traffic_class = data[12:14], True, 0
    if kind == IPV4 and len(data) > _TRANSPORT:
        traffic_class = data[15]
        is_control = (udp_port(data) in ROUTER_PORTS and traffic_class != BACKGROUND) or (
            data[23] == ICMP and data[_TRANSPORT] not in ECHO_TYPES and not _is_later_fragment(data)
        )
    elif kind == IPV6:
        traffic_class = data[14] << 4 & 0xF0
    size = len(data) - HEADER_BYTES
    return Frame(sender, receiver, size, data, is_control, traffic_class >= URGENT_CLASS)


def _is_later_fragment(data: bytes) -> bool:
    return bool(data[20] & 0x1F or data[21])


def udp_port(data: bytes) -> int | None:
    """The destination port of an IPv4 UDP packet."""
    if data[12:14] != IPV4 or data[23] != UDP or _is_later_fragment(data):
        return None
    return int.from_bytes(data[_TRANSPORT + 2 : _TRANSPORT + 4])


def is_udp(data: bytes) -> bool:
    return (data[12:14] == IPV4 and data[23] == UDP) or (data[12:14] == IPV6 and data[20] == UDP)


def test_payload(data: bytes) -> bytes | None:
    """The payload of one of the lab's own test packets."""
    return data[_TRANSPORT + 8 :] if udp_port(data) == TEST_PORT else None
