"""What each drone's GPS reports, as opposed to where it is."""

import numpy as np

from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.world.channel import Array
from fanetd_sitl.world.motion import TICK_S
from fanetd_sitl.world.seeds import array_stream, pick_share

ERROR_MEMORY_S = 10.0
JITTER_SHARE = 0.2
VELOCITY_NOISE_SHARE = 0.1


class GpsReceivers:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        gps, drones = scenario.gps, scenario.drones
        self._noise = gps.noise_m
        self._rng = array_stream(seed, "gps")
        everyone = list(range(drones))
        self.missing = set(pick_share(seed, "no gps", everyone, gps.missing_share, drones))
        working = [drone for drone in everyone if drone not in self.missing]
        self._offset = np.zeros((scenario.nodes, 3))
        for drone in pick_share(seed, "offset gps", working, gps.offset_share, drones):
            angle = self._rng.uniform(0, 2 * np.pi)
            self._offset[drone, :2] = gps.offset_m * np.cos(angle), gps.offset_m * np.sin(angle)
        self._error = self._rng.standard_normal(self._offset.shape)

    def measure(self, states: Array) -> Array:
        """Positions and velocities with a slowly wandering error, from true [tick, node] states."""
        ticks, nodes = states.shape[:2]
        noise = self._rng.standard_normal((ticks, 3, nodes, 3))
        keep = np.exp(-TICK_S / ERROR_MEMORY_S)
        decay = keep ** np.arange(1, ticks + 1)[:, None, None]
        errors = decay * (self._error + np.sqrt(1 - keep**2) * (noise[:, 0] / decay).cumsum(0))
        self._error = errors[-1]
        measured = states[:, :, :6].copy()
        measured[:, :, :3] += self._offset + self._noise * (errors + JITTER_SHARE * noise[:, 1])
        measured[:, :, 3:] += self._noise * VELOCITY_NOISE_SHARE * noise[:, 2]
        return measured
