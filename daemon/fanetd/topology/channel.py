"""The line-of-sight budget of a millimetre-wave link whose antennas point at each other."""

from math import log10, pi

import numpy as np

from fanetd.core.ring.settings import ChannelSettings
from fanetd.topology.rings import Array

LIGHT_M_PER_S = 299_792_458
NEAREST_M = 1.0  # closer than this, the far-field formula would promise a gain
SIDE_LOBE_DBI = -10.0
GAIN_TIMES_WIDTH_SQUARED = 32_400  # of a dish, in square degrees


def pointing_loss_db(gain_dbi: float, off_axis_deg: Array) -> Array:
    """3 dB at the edge of the beam's width, and growing as the square down to the side lobes."""
    in_main_lobe = 12 * off_axis_deg**2 * 10 ** (gain_dbi / 10) / GAIN_TIMES_WIDTH_SQUARED
    return np.minimum(in_main_lobe, max(0.0, gain_dbi - SIDE_LOBE_DBI))


class Channel(ChannelSettings, frozen=True):
    def sinr_db(self, distance_m: Array, other_loss_db: Array | float = 0.0) -> Array:
        metres = np.maximum(distance_m, NEAREST_M)
        waves = 4 * pi * self.frequency_ghz * 1e9 * metres / LIGHT_M_PER_S
        absorbed = (self.gas_db_per_km + self.rain_db_per_km) * metres / 1000
        loss = 10 * self.exponent * np.log10(waves) + self.fixed_loss_db + absorbed
        loss += other_loss_db
        noise = self.noise_dbm_per_hz + 10 * log10(self.bandwidth_mhz * 1e6)
        sinr: Array = self.power_dbm + self.transmit_gain_dbi + self.receive_gain_dbi - loss - noise
        return sinr

    def rate_gbps(self, distance_m: Array, other_loss_db: Array | float = 0.0) -> Array:
        """Shannon's bound, or the modem's limit if that is lower."""
        bits = np.log2(1 + 10 ** (self.sinr_db(distance_m, other_loss_db) / 10))
        rate: Array = np.minimum(self.bandwidth_mhz / 1000 * bits, self.max_rate_gbps or np.inf)
        return rate

    def costs(self, distance_m: Array, other_loss_db: Array | float = 0.0) -> Array:
        """1/SINR for each pair of a square matrix, and infinity where there is no link."""
        sinr = self.sinr_db(distance_m, other_loss_db)
        costs: Array = 10 ** (-np.where(sinr >= self.threshold_db, sinr, -np.inf) / 10)
        np.fill_diagonal(costs, np.inf)
        return costs

    def misaim_db(self, distance_m: Array, error_m: float) -> Array:
        """What both ends lose by aiming that far to the side of each other."""
        angle = np.degrees(np.arctan2(error_m, distance_m))
        gains = self.transmit_gain_dbi, self.receive_gain_dbi
        return pointing_loss_db(gains[0], angle) + pointing_loss_db(gains[1], angle)

    def reach_m(self) -> float:
        """Where the SINR falls to the threshold."""
        metres = np.geomspace(NEAREST_M, 1e7, 2000)
        return float(np.interp(-self.threshold_db, -self.sinr_db(metres), metres))
