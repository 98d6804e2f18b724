"""The `[routing.geographic]` table. docs/papers/q-proposed.md explains each key."""

from typing import Annotated

from msgspec import Meta, Struct


class GeographicSettings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    range_m: Annotated[float, Meta(ge=10, le=50_000)] | None = None
    hello_s: Annotated[float, Meta(ge=0.1, le=5)] | None = None
    ground_only: bool = False
    score_by_progress: bool = False
