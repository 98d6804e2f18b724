"""The `[routing.parrot]` table, and the paper's parameters for each radio environment."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

Environment = Literal["rural", "suburban", "urban"]
Weight = Annotated[float, Meta(ge=0, le=10)]


class Prototype(Struct, frozen=True):
    """The paper's r_b, alpha, gamma_0, lambda and omega."""

    range_budget_m: float
    learning_rate: float
    discount: float
    link_weight: float
    cohesion_weight: float


PLAIN = Prototype(0.0, 0.5, 0.8, 1.0, 1.0)
PROTOTYPES: dict[Environment, Prototype] = {
    "rural": Prototype(-5.0, 0.5, 0.8, 1.0, 1.0),
    "suburban": Prototype(600.0, 0.2, 0.2, 3.0, 2.0),
    "urban": Prototype(20.0, 0.6, 0.3, 1.0, 2.0),
}
ENVIRONMENTS = tuple(PROTOTYPES)


class ParrotSettings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    environment: Environment = "rural"
    classify: bool = True
    range_m: Annotated[float, Meta(ge=10, le=50_000)] | None = None
    chirp_interval_s: Annotated[float, Meta(ge=0.05, le=5)] = 0.5
    horizon_s: Annotated[float, Meta(ge=0.5, le=30)] = 2.5

    range_budget_m: Annotated[float, Meta(ge=-50_000, le=50_000)] | None = None
    learning_rate: Annotated[float, Meta(gt=0, le=1)] | None = None
    discount: Annotated[float, Meta(gt=0, lt=1)] | None = None
    link_weight: Weight | None = None
    cohesion_weight: Weight | None = None

    def __post_init__(self) -> None:
        if self.horizon_s < 2 * self.chirp_interval_s:
            raise ValueError(
                "`horizon_s` must be at least twice `chirp_interval_s`, "
                "or routes expire between chirps"
            )

    def prototype(self, environment: Environment | None) -> Prototype:
        """The environment's, or with None plain PARRoT's, under whatever the user has set."""
        prototype = PROTOTYPES[environment] if environment else PLAIN
        if environment == "suburban" and self.range_m is None:
            # That budget makes up for a range worked out for another channel. A learned
            # range needs none.
            prototype = structs.replace(prototype, range_budget_m=0.0)
        given = {name: getattr(self, name) for name in Prototype.__struct_fields__}
        return structs.replace(prototype, **{k: v for k, v in given.items() if v is not None})
