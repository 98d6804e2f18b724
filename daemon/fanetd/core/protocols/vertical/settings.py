"""The `[routing.vertical]` table."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

PlaneName = Literal["femto", "pico", "macro"]
PLANES: tuple[PlaneName, ...] = ("femto", "pico", "macro")

Speed = Annotated[float, Meta(gt=0, le=300)]


class VerticalSettings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    plane: PlaneName | None = None
    speed_limits: tuple[Speed, Speed] = (33.3, 66.6)

    def __post_init__(self) -> None:
        if self.speed_limits[0] >= self.speed_limits[1]:
            raise ValueError("`speed_limits` must rise: the femto plane's, then the pico plane's")
