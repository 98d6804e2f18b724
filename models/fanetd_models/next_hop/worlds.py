"""Random scenarios to train in.

Some kinds are left out on purpose, to test the result on: other motion than waypoints, faulty
GPS, blackouts, weak radios, data that needs more signal than hellos, and over 16 drones.
"""

import numpy as np

from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scenarios.schema import Radio, Scenario

FIRST_SEED = 1000  # benchmarks use lower ones
FLIGHT_S = 70


def random_flight(rng: np.random.Generator) -> tuple[Scenario, int]:
    """A scenario and its seed. Lengths are drawn for a range of 230 m, then scaled to the radio."""

    def sometimes(chance: float) -> bool:
        return bool(rng.random() < chance)

    def between(least: float, most: float) -> float:
        return float(np.exp(rng.uniform(np.log(least), np.log(most))))

    base, exponent, scale = Radio(), rng.uniform(2.3, 3.2), between(0.6, 2.0)
    sensitivity = rng.uniform(-92, -78)
    power = sensitivity + base.loss_at_1m_db + 10 * exponent * np.log10(230 * scale)
    drones = int(rng.integers(7, 17))
    side = 500 * scale * (drones / 10) ** 0.4 * between(0.8, 1.15)
    has_buildings, has_shadows, is_busy = sometimes(0.3), sometimes(0.25), sometimes(0.25)
    has_fading = sometimes(0.9 if has_buildings or has_shadows else 0.45)
    scenario = load_scenario(
        "rural",
        seconds=FLIGHT_S,
        drones=drones,
        area_m=[side, side, 250 * scale * between(0.5, 1.1)],
        motion={"speed": scale * between(7, 30), "acceleration": 5 * scale},
        radio={
            "power_dbm": float(power),
            "sensitivity_dbm": sensitivity,
            "exponent": exponent,
            "nakagami_m": between(1.2, 4) if has_fading else None,
            "shadowing_db": rng.uniform(2, 6) * has_shadows,
            "shadowing_distance_m": scale * between(30, 100),
            "station_counters": sometimes(0.4),
        },
        buildings={
            "count": int(rng.integers(4, 18)) * has_buildings,
            "width_m": scale * between(35, 80),
            "height_m": [scale * between(50, 100), scale * between(140, 250)],
            "loss_db": between(10, 30),
        },
        traffic={
            "packets_per_s": (between(150, 350) if is_busy else between(10, 80)) / drones,
            "packet_bytes": round(between(700, 1300) if is_busy else between(100, 500)),
        },
        energy={"charge": [rng.uniform(0.1, 1), 1]},
    )
    return scenario, int(rng.integers(FIRST_SEED, 2**32))
