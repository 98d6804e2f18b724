"""One network namespace per node, with a veth for each radio whose other end the lab holds."""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fanetd.errors import UserError
from fanetd.host.sysctl import needed_settings
from fanetd_sitl.addressing import INTERFACE, MESH, ip_address, link_address

FOLDERS = Path("/run/nodes")
CLONE_NEWNET = 0x40000000
SIOCETHTOOL, ETHTOOL_SET_TX_CHECKSUM = 0x8946, 0x17
ETH_P_ALL = 3
IPV6 = Path("/proc/sys/net/ipv6/conf")
PORT_BUFFER_BYTES = 1 << 22

_libc = ctypes.CDLL(None, use_errno=True)


def node_folder(node: int) -> Path:
    """The node sees this folder as /run."""
    return FOLDERS / str(node)


def on_node(node: int) -> list[str]:
    """A prefix that runs a command on a node."""
    private_run = 'mount -n --bind "$0" /run && exec "$@"'
    return ["ip", "netns", "exec", f"node{node}", "sh", "-c", private_run, str(node_folder(node))]


@contextmanager
def inside(node: int) -> Iterator[None]:
    """Sockets that are opened meanwhile belong to the node for good."""
    with (
        Path("/proc/thread-self/ns/net").open() as home,
        Path(f"/run/netns/node{node}").open() as away,
    ):
        _enter(away.fileno())
        try:
            yield
        finally:
            _enter(home.fileno())


def _enter(namespace: int) -> None:
    if _libc.setns(namespace, CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _run(*command: str, script: str = "") -> None:
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"cannot build the lab: `{' '.join(command)}` said: {done.stderr.strip()}")


def _set(path: Path, value: str) -> None:
    if path.exists():  # a kernel may lack IPv6
        path.write_text(value)


def build_network(nodes: int, prepare_for_routing: bool) -> list[socket.socket]:
    """Returns, per node, a raw socket that stands for the air around its radio."""
    _run("mount", "-n", "-t", "tmpfs", "lab", "/run")
    _set(IPV6 / "default" / "disable_ipv6", "1")
    _run(
        *("ip", "-batch", "-"),
        script="".join(
            f"netns add node{node}\n" + _add_veth(f"air{node}", INTERFACE, node)
            for node in range(nodes)
        ),
    )
    for node in range(nodes):
        node_folder(node).mkdir(parents=True)
        with inside(node):
            _configure_node(node, prepare_for_routing)
    return [_open_port(f"air{node}") for node in range(nodes)]


def add_second_radios(nodes: int, interface: str) -> list[socket.socket]:
    """Like the first ones, but with no IP address."""
    for node in range(nodes):
        _run("ip", "-batch", "-", script=_add_veth(f"beam{node}", interface, node))
        with inside(node):
            _set(IPV6 / interface / "disable_ipv6", "1")
            _switch_off_offloads(interface)
            _run("ip", "link", "set", "dev", interface, "up")
    return [_open_port(f"beam{node}") for node in range(nodes)]


def _add_veth(ours: str, theirs: str, node: int) -> str:
    return (
        f"link add {ours} arp off up type veth "
        f"peer name {theirs} address {link_address(node).hex(':')} netns node{node}\n"
    )


def _switch_off_offloads(interface: str) -> None:
    """Frames are copied between veths as bytes, so they need real checksums and real sizes."""
    with socket.socket() as handle:
        switch_off = array("I", [ETHTOOL_SET_TX_CHECKSUM, 0])
        request = struct.pack("16sP16x", interface.encode(), switch_off.buffer_info()[0])
        fcntl.ioctl(handle, SIOCETHTOOL, request)


def _configure_node(node: int, prepare_for_routing: bool) -> None:
    _set(IPV6 / INTERFACE / "accept_dad", "0")
    _set(IPV6 / INTERFACE / "router_solicitations", "0")
    if prepare_for_routing:
        for path, value in needed_settings(INTERFACE).items():
            if path.name != "accept_local":  # only fanetd wants it, and it would prolong loops
                _set(path, value)
    _switch_off_offloads(INTERFACE)
    _run(
        *("ip", "-batch", "-"),
        script=f"address add {ip_address(node)}/{MESH.prefixlen} broadcast + dev {INTERFACE}\n"
        f"link set lo up\nlink set {INTERFACE} up\n",
    )


def _open_port(name: str) -> socket.socket:
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW | socket.SOCK_NONBLOCK)
    port.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, PORT_BUFFER_BYTES)
    port.bind((name, ETH_P_ALL))
    return port
