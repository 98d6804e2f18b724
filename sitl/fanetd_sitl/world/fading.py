"""Power gains, drawn anew for each frame and receiver."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat

import numpy as np

from fanetd_sitl.scenarios.schema import Radio
from fanetd_sitl.world.channel import Zones
from fanetd_sitl.world.seeds import array_stream

Fade = Callable[[int], float]
"""Takes a link, as sender x nodes + receiver."""


class Fading:
    def __init__(self, radios: list[Radio], seed: int) -> None:
        """`radios` are the open one and each zone's."""
        rng = array_stream(seed, "fading")
        self._gains = [_gains(radio.nakagami_m, rng) for radio in radios]
        self.exists = any(radio.nakagami_m for radio in radios)

    def over(self, zones: Zones | None) -> Fade:
        gains = self._gains
        if zones is None:
            # The link becomes the default of `next`, never used. This keeps the call in C.
            return partial(next, gains[0])
        zone_of = zones.ravel().tolist()
        return lambda link: next(gains[zone_of[link]])


def _gains(shape: float | None, rng: np.random.Generator) -> Iterator[float]:
    """Nakagami's, drawn in bulk."""
    if shape is None:
        return repeat(1.0)
    return chain.from_iterable(rng.gamma(shape, 1 / shape, 4096).tolist() for _ in repeat(None))
