from typing import Annotated

from msgspec import Meta, Struct


class Settings(Struct, frozen=True):
    drones: Annotated[int, Meta(ge=5, le=100)] = 20
    seed: Annotated[int, Meta(ge=0, le=100)] = 1
    """Results are reported on the swarms of seed 101."""
    instances: Annotated[int, Meta(ge=1, le=10**6)] = 3900
    steps: Annotated[int, Meta(ge=1, le=10**7)] = 3000
    batch: Annotated[int, Meta(ge=1, le=256)] = 16
    rate: Annotated[float, Meta(gt=0, le=1)] = 0.004
    critic_steps: Annotated[int, Meta(ge=1, le=20)] = 1
    cross_entropy: Annotated[float, Meta(ge=0, le=100)] = 4.0
    channels: int = 16
    layers: int = 6
