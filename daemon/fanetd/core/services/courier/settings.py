"""The `[routing.courier]` table. docs/courier.md explains each key."""

from ipaddress import IPv4Address
from typing import Annotated

from msgspec import Meta, Struct

from fanetd.core.motion.place import Place

LONGEST_LIFETIME_S = 7 * 86_400
LARGEST_PAYLOAD = 1180  # one frame at the smallest MTU
SEND_PORT, DELIVER_PORT = 6738, 6739

Lifetime = Annotated[float, Meta(ge=1, le=LONGEST_LIFETIME_S)]
_Port = Annotated[int, Meta(ge=1, le=65_535)]


class CourierSettings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    lifetime_s: Lifetime = 3600.0
    store_mb: Annotated[float, Meta(ge=0.01, le=8)] = 4.0
    depot: str | None = None
    depot_position: Place | None = None
    send_port: _Port = SEND_PORT
    deliver_port: _Port = DELIVER_PORT

    def __post_init__(self) -> None:
        if self.send_port == self.deliver_port:
            raise ValueError("`send_port` and `deliver_port` must differ")
        if self.depot_position and not self.depot:
            raise ValueError("`depot_position` needs `depot`")
        try:
            if self.depot is not None:
                IPv4Address(self.depot)
        except ValueError as error:
            raise ValueError(f"`depot` needs an IPv4 address: {error}") from None
