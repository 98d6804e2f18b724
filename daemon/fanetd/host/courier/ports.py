"""Where applications hand datagrams in, and where the depot hands them out."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv4Address
from itertools import islice

from fanetd.core.services.courier.parcels import Parcel
from fanetd.errors import UserError
from fanetd.host.courier import messages
from fanetd.host.courier.messages import LONGEST_DATAGRAM, LOOPBACK, Delivery

Address = tuple[str, int]

DATAGRAMS_PER_WAKE = 64  # so that a flood cannot starve the hellos
RECEIVE_BUFFER_BYTES = 1 << 20
UNCONFIRMED = 32  # few enough for any receiver's buffer
REPEAT_AFTER_S = 10.0


def _udp() -> socket.socket:
    return socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)


class Inlet:
    def __init__(self, port: int) -> None:
        self.socket = _udp()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER_BYTES)
        try:
            self.socket.bind((LOOPBACK, port))
        except OSError as error:
            self.socket.close()
            raise UserError(f"cannot listen on {LOOPBACK}:{port}: {error.strerror}") from None

    def receive(self) -> Iterator[tuple[bytes, Address]]:
        with suppress(OSError):
            for _ in range(DATAGRAMS_PER_WAKE):
                yield self.socket.recvfrom(LONGEST_DATAGRAM)

    def answer(self, verdict: str, datagram: bytes, application: Address) -> None:
        with suppress(OSError):
            self.socket.sendto(messages.pack_answer(verdict, datagram), application)

    def close(self) -> None:
        self.socket.close()


class Outlet:
    """A parcel is offered until the application confirms it, since UDP may drop it unseen."""

    def __init__(self, port: int) -> None:
        self.socket = _udp()
        self.socket.connect((LOOPBACK, port))  # so that the kernel says if nobody listens
        self.is_unheard = False
        self._offered: dict[bytes, float] = {}

    def offer(self, parcels: Iterable[Parcel], now: float) -> None:
        first = list(islice(parcels, UNCONFIRMED))
        self._offered = {n: at for n, at in self._offered.items() if now - at < REPEAT_AFTER_S}
        for parcel in first:
            if parcel.name not in self._offered and not self._send(parcel, now):
                return

    def confirmed(self) -> list[bytes]:
        names = []
        with suppress(OSError):
            for _ in range(DATAGRAMS_PER_WAKE):
                if delivery := messages.unpack_delivery(self.socket.recv(LONGEST_DATAGRAM)):
                    names.append(delivery.name)
                    self._offered.pop(delivery.name, None)
        return names

    def close(self) -> None:
        self.socket.close()

    def _send(self, parcel: Parcel, now: float) -> bool:
        sender, age = IPv4Address(parcel.sender), now - parcel.born
        delivery = Delivery(sender, parcel.name[4:].hex(), parcel.hops, age, parcel.payload)
        try:
            self.socket.send(delivery.heading + parcel.payload)
            self.is_unheard = bool(self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
        except OSError:
            self.is_unheard = True
        if self.is_unheard:
            self._offered.clear()
        else:
            self._offered[parcel.name] = now
        return not self.is_unheard
