from msgspec import Struct


class Settings(Struct, frozen=True):
    drones: int
    seed: int
    instances: int
    steps: int
    batch: int
    rate: float
    critic_steps: int
    cross_entropy: float
    channels: int = 16
    layers: int = 6
