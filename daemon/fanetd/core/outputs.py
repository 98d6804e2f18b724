"""What the core asks its host to do. Addresses are IPv4 addresses as integers."""

from msgspec import Struct

from fanetd.core.services.courier.ledger import Ranges
from fanetd.core.services.courier.parcels import Parcel


class Send(Struct, frozen=True, gc=False):
    """Transmit to one neighbour directly, or to all in range if `to` is None."""

    interface: str
    to: int | None
    datagram: bytes
    is_data: bool = False
    """It holds users' datagrams, so it must not go ahead of other traffic."""


class SetRoute(Struct, frozen=True, gc=False):
    """Replace the route to a prefix, or withdraw it if `next_hop` is None."""

    prefix: int
    length: int
    next_hop: int | None
    interface: str


class Pin(Struct, frozen=True, gc=False):
    """Fix a neighbour's link address so that no packet waits for ARP; None releases it."""

    interface: str
    address: int
    link_address: bytes | None


class Report(Struct, frozen=True, gc=False):
    """A report has climbed the tree to this node. Hand it to the topic's controller, if any."""

    topic: int
    origin: int
    payload: bytes


class Save(Struct, frozen=True, gc=False):
    """Write these changes to the courier's store, all or none, then call its `on_saved`."""

    kept: list[Parcel]
    dropped: list[bytes]
    delivered: Ranges


Output = Send | SetRoute | Pin | Report | Save
