"""What is left in each battery, and how long the swarm lasts."""

from math import ceil

import numpy as np

from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.world.channel import Array
from fanetd_sitl.world.medium import Station
from fanetd_sitl.world.seeds import array_stream


class Batteries:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        self._energy = energy = scenario.energy
        self._drones = scenario.drones
        self._capacity_j = energy.battery_wh * 3600
        least, most = sorted(energy.charge)
        self._charged = array_stream(seed, "charge").uniform(least, most, self._drones)
        self._duty_s = np.zeros(scenario.nodes)
        self._drained_at = 0.0
        self.sent_m2 = np.zeros(scenario.nodes)
        """Per node, the sum of the squared lengths of the hops that it has sent data over."""
        self.levels: list[float] = self._charged.tolist()
        """Per drone, as a share of a full battery. Ground nodes have mains power."""
        self.empty: list[int] = []
        self.lifetime_s: float | None = None

    def radio_j(self, stations: list[Station], now: float) -> Array:
        energy = self._energy
        transmit_s, sent, received = np.array(
            [(each.transmit_s, each.data_sent, each.data_received) for each in stations]
        ).T
        joules: Array = (
            transmit_s * energy.transmit_w
            + (now - transmit_s) * energy.listen_w
            + self._duty_s * energy.duty_w
            + sent * energy.send_j
            + self.sent_m2 * energy.send_j_per_m2
            + received * energy.receive_j
        )
        return joules

    def drain(
        self, flight_j: Array, stations: list[Station], on_duty: set[int], now: float
    ) -> list[int]:
        """Returns the drones that have just run out."""
        self._duty_s[list(on_duty)] += now - self._drained_at
        self._drained_at = now
        used = (flight_j + self.radio_j(stations, now))[: self._drones] / self._capacity_j
        self.levels = np.maximum(self._charged - used, 0).tolist()
        if not self._energy.runs_out:
            return []
        emptied = [d for d, level in enumerate(self.levels) if not level and d not in self.empty]
        self.empty += emptied
        ending = max(1, ceil(self._energy.lifetime_share * self._drones))
        if self.lifetime_s is None and len(self.empty) >= ending:
            self.lifetime_s = round(now, 1)
        return emptied
