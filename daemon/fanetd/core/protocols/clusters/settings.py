"""The `[routing.clusters]` table. docs/papers/qscr.md explains each key."""

from typing import Annotated

from msgspec import Meta, Struct

from fanetd.core.wire.addresses import MAX_NODES

SHORTEST_HELLO_S, LONGEST_HELLO_S = 0.25, 2.0

Share = Annotated[float, Meta(ge=0, le=1)]
Speed = Annotated[float, Meta(ge=0, le=300)]


class ClusterSettings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    hello_s: Annotated[float, Meta(ge=SHORTEST_HELLO_S, le=LONGEST_HELLO_S)] = 1.0
    epoch_s: Annotated[float, Meta(ge=2, le=600)] = 10.0
    speeds: tuple[Speed, Speed] = (0.0, 30.0)
    diagonal_m: Annotated[float, Meta(ge=1, le=1e7)] | None = None
    fleet: Annotated[int, Meta(ge=1, le=MAX_NODES)] | None = None
    fixed_weights: tuple[Share, Share, Share, Share, Share] | None = None

    def __post_init__(self) -> None:
        if self.speeds[0] > self.speeds[1]:
            raise ValueError("`speeds` must be the lowest, then the highest")
        if self.fixed_weights and abs(sum(self.fixed_weights) - 1) > 1e-3:
            raise ValueError("`fixed_weights` must add up to 1")
