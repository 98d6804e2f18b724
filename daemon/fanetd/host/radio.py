"""The UDP socket that carries control frames to neighbours."""

import errno
import socket
import struct
from collections.abc import Iterator

from fanetd.errors import UserError

NETWORK_CONTROL = 0xC0  # DSCP CS6, which Wi-Fi sends ahead of user traffic
FIRST_BAND = 6  # the same for Linux's own queues, which do not read the DSCP
BACKGROUND = 0x20  # DSCP CS1, for the courier's parcels, which can wait
FRAMES_PER_WAKE = 64  # so that a flood cannot starve the timers
RECEIVE_BUFFER_BYTES = 1 << 20
_AS_BACKGROUND = [(socket.IPPROTO_IP, socket.IP_TOS, struct.pack("i", BACKGROUND))]


class RadioSocket:
    def __init__(self, interface: str, port: int, address: str = "") -> None:
        self.send_failures = 0
        self._port = port
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, NETWORK_CONTROL)
        for option, value in (
            (socket.SO_PRIORITY, FIRST_BAND),
            (socket.SO_BROADCAST, 1),
            # A probe must go straight to its neighbour, not along the route to it.
            (socket.SO_DONTROUTE, 1),
            (socket.SO_RCVBUF, RECEIVE_BUFFER_BYTES),
        ):
            self._socket.setsockopt(socket.SOL_SOCKET, option, value)
        try:
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
            self._socket.bind((address, port))
        except OSError as error:
            self._socket.close()
            hint = ": is fanetd already running?" if error.errno == errno.EADDRINUSE else ""
            raise UserError(
                f"cannot use port {port} on {interface}: {error.strerror}{hint}"
            ) from None

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, to: int | None, datagram: bytes, is_data: bool = False) -> None:
        marks = _AS_BACKGROUND if is_data else []
        address = "255.255.255.255" if to is None else socket.inet_ntoa(to.to_bytes(4))
        try:
            self._socket.sendmsg([datagram], marks, 0, (address, self._port))
        except OSError:
            self.send_failures += 1

    def receive(self) -> Iterator[tuple[bytes, int]]:
        for _ in range(FRAMES_PER_WAKE):
            try:
                datagram, (source, _) = self._socket.recvfrom(4096)
            except OSError:
                return
            yield datagram, int.from_bytes(socket.inet_aton(source))

    def close(self) -> None:
        self._socket.close()
