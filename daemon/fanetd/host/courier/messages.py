"""What the courier and applications say to each other: a line of text, then the datagram."""

from ipaddress import IPv4Address
from typing import NamedTuple

LOOPBACK = "127.0.0.1"
LONGEST_DATAGRAM = 65_535
ACCEPTED = "accepted"
ECHOED_BYTES = 2048


def pack_answer(verdict: str, datagram: bytes) -> bytes:
    """The datagram comes back, so that an application can have many unanswered."""
    return verdict.encode() + b"\n" + datagram[:ECHOED_BYTES]


def unpack_answer(answer: bytes) -> tuple[str, bytes]:
    verdict, _, datagram = answer.partition(b"\n")
    return verdict.decode(errors="replace"), datagram


class Delivery(NamedTuple):
    sender: IPv4Address
    id: str
    """With the sender, it names the parcel."""
    hops: int
    age_s: float
    payload: bytes

    @property
    def name(self) -> bytes:
        return self.sender.packed + bytes.fromhex(self.id)

    @property
    def heading(self) -> bytes:
        """The first line. Sent back, it confirms the delivery."""
        return f"{self.sender} {self.id} {self.hops} {self.age_s:.3f}\n".encode()


def unpack_delivery(datagram: bytes) -> Delivery | None:
    heading, _, payload = datagram.partition(b"\n")
    try:
        sender, name, hops, age = heading.decode().split()
        return Delivery(
            IPv4Address(sender), bytes.fromhex(name).hex(), int(hops), float(age), payload
        )
    except ValueError:
        return None
