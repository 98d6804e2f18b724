"""The routing settings that the daemon, the simulator and the lab all accept."""

from typing import Annotated

from msgspec import Meta, Struct


class Routing(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The `[routing]` table. docs/configuration.md explains each key."""

    airtime_ms_per_s: Annotated[float, Meta(ge=0.2, le=100)] | None = None
    look_ahead_s: Annotated[float, Meta(ge=0, le=10)] = 2.0
    use_position: bool = True
    assumed_range_m: Annotated[float, Meta(ge=10, le=50_000)] | None = None
