"""The paper's flight, in each of its radio environments, and how much of it is flown."""

from typing import Any

from msgspec import Struct

from fanetd.core.protocols.parrot.settings import Environment
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scenarios.schema import Scenario

CHANNELS: dict[Environment, dict[str, Any]] = {
    "rural": {},
    "suburban": {"path_loss": "two-ray"},
    "urban": {"nakagami_m": 2},
}


class Batch(Struct, frozen=True):
    seeds: int
    seconds: float


class Size(Struct, frozen=True):
    comparison: dict[Environment, Batch]
    sweep: Batch
    swept: list[Environment]
    """Where the weights and the learning are swept."""
    splits_stream: bool
    """Whether the sweeps share the stream among ten pairs, which makes short flights less noisy."""
    range_budgets_m: dict[Environment, list[float]]
    weights: list[float]
    fractions: list[float]
    """Values of the learning rate and of the discount."""
    crossing: Batch
    classifier_flights: int
    folds: int = 10


_PAPERS = Batch(25, 900)
FULL = Size(
    comparison=dict.fromkeys(CHANNELS, _PAPERS),
    sweep=_PAPERS,
    swept=list(CHANNELS),
    splits_stream=False,
    range_budgets_m={
        "rural": [-60, -40, -20, -10, -5, 0, 5, 10, 20, 40],
        "urban": [-40, -20, 0, 10, 20, 40, 60, 120],
    },
    weights=[*range(1, 11)],
    fractions=[tenths / 10 for tenths in range(1, 10)],
    crossing=Batch(25, 135),
    classifier_flights=100,
)
REDUCED = Size(
    comparison={"rural": Batch(16, 72), "suburban": Batch(3, 32), "urban": Batch(6, 52)},
    sweep=Batch(3, 36),
    swept=["rural"],
    splits_stream=True,
    range_budgets_m={"rural": [-30, -5, 0, 10, 30], "urban": [-20, 20, 60, 120]},
    weights=[1, 4, 10],
    fractions=[0.2, 0.5, 0.8],
    crossing=Batch(3, 135),
    classifier_flights=50,
)


def paper_scenario(environment: Environment, **changes: Any) -> Scenario:
    name = f"ca-parrot-{environment}"
    return load_scenario("ca-parrot", name=name, radio=CHANNELS[environment], **changes)
