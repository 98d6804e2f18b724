"""Node n has the address 10.77.0.(n + 1), in the simulator and the lab alike."""

from ipaddress import IPv4Address, IPv4Network

MESH = IPv4Network("10.77.0.0/24")
INTERFACE = "mesh0"
FIRST_ADDRESS = int(MESH.network_address) + 1


def ip_address(node: int) -> str:
    return str(IPv4Address(FIRST_ADDRESS + node))


def link_address(node: int) -> bytes:
    return bytes([2, 0, 0, 0, 0, node + 1])
