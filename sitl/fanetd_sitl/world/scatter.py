"""Drones that hover at random in the WaveGAN paper's volume."""

import numpy as np

from fanetd.topology.rings import Array, distances

SIDE_M, FLOOR_M, CEILING_M = 1000.0, 30.0, 110.0
SPACING_M = 10.0


def scatter(drones: int, seed: int, number: int, ceiling_m: float = CEILING_M) -> Array:
    """Swarm `number` of a seed's endless series, as rows of x, y and z."""
    rng = np.random.default_rng([seed, drones, number])
    low, high = (0, 0, FLOOR_M), (SIDE_M, SIDE_M, ceiling_m)
    positions = rng.uniform(low, high, (drones, 3))
    while (crowded := np.triu(distances(positions) < SPACING_M, 1).any(0)).any():
        positions[crowded] = rng.uniform(low, high, (crowded.sum(), 3))
    return positions
