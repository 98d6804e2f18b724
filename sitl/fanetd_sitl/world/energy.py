"""The power that flight takes, by the rotary-wing model of Zeng, Xu and Zhang (2019)."""

import numpy as np

from fanetd_sitl.world.channel import Array

# For their 20 N quadcopter. Scenarios scale the whole curve by their own hover power.
BLADE_W, INDUCED_W = 79.86, 88.63
TIP_SPEED, HOVER_INFLOW = 120.0, 4.03
DRAG_W_PER_SPEED_CUBED = 0.00924
WEIGHT_N = 20.0


def flight_power(velocities: Array, hover_w: float) -> Array:
    """Watts, for velocities along the last axis. A descent returns nothing."""
    squared = (velocities**2).sum(-1)
    inflow = squared / (2 * HOVER_INFLOW**2)
    watts: Array = (
        BLADE_W * (1 + 3 * squared / TIP_SPEED**2)
        + INDUCED_W * np.sqrt(np.sqrt(1 + inflow**2) - inflow)
        + DRAG_W_PER_SPEED_CUBED * squared**1.5
        + WEIGHT_N * np.maximum(velocities[..., 2], 0)
    )
    return watts * hover_w / (BLADE_W + INDUCED_W)
