"""The routing settings that the daemon, the simulator and the lab all accept."""

from ipaddress import IPv4Network
from typing import Annotated

from msgspec import Meta, Struct

from fanetd.core.protocols.clusters.settings import ClusterSettings
from fanetd.core.protocols.geographic.settings import GeographicSettings
from fanetd.core.protocols.parrot.settings import ParrotSettings
from fanetd.core.protocols.vertical.settings import VerticalSettings
from fanetd.core.ring.settings import RingSettings
from fanetd.core.services.courier.settings import CourierSettings

MAX_ANNOUNCED = 8


class Routing(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The `[routing]` table. docs/configuration.md explains each key."""

    airtime_ms_per_s: Annotated[float, Meta(ge=0.2, le=100)] | None = None
    look_ahead_s: Annotated[float, Meta(ge=0, le=10)] = 2.0
    use_position: bool = True
    ground: bool | None = None
    assumed_range_m: Annotated[float, Meta(ge=10, le=50_000)] | None = None
    announce: Annotated[list[str], Meta(max_length=MAX_ANNOUNCED)] = []
    accept: Annotated[list[str], Meta(max_length=64)] = []
    courier: CourierSettings | None = None
    ring: RingSettings | None = None
    geographic: GeographicSettings = GeographicSettings()
    parrot: ParrotSettings = ParrotSettings()
    clusters: ClusterSettings = ClusterSettings()
    vertical: VerticalSettings = VerticalSettings()

    def __post_init__(self) -> None:
        for key in ("announce", "accept"):
            for prefix in getattr(self, key):
                try:
                    IPv4Network(prefix)
                except ValueError as error:
                    raise ValueError(f"`{key}` needs IPv4 prefixes: {error}") from None
