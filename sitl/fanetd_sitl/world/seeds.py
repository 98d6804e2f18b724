"""Independent random streams, so that every router meets the same flight on the same seed."""

import zlib
from random import Random

import numpy as np


def array_stream(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def scalar_stream(seed: int, purpose: str) -> Random:
    return Random(f"{seed} {purpose}")


def pick_share(seed: int, purpose: str, among: list[int], share: float, of: int) -> list[int]:
    """As many of `among` as make up `share` of `of` nodes."""
    return scalar_stream(seed, purpose).sample(among, min(len(among), round(share * of)))
