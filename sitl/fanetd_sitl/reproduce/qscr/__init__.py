"""The experiments of the QSCR paper, as far as they can be rebuilt. See docs/papers/qscr.md."""

from itertools import product
from typing import Any

from msgspec import Struct

from fanetd_sitl.reproduce.qscr import findings
from fanetd_sitl.reproduce.qscr.flights import BATTERIES, CASES, observe, paper_scenario
from fanetd_sitl.reproduce.seeds import fresh_seeds
from fanetd_sitl.reproduce.study import Study

SHIPPED_DRONES, SHIPPED_SIDE_M, PAPER_SIDE_M = 20, 4000, 10_000
QSCR_HELLO_S = 0.6  # what (9) gives a leader at 40 m/s


class Size(Struct, frozen=True):
    seeds: int
    drones: tuple[int, ...]
    side_m: float
    battery_j: float
    seconds: float
    variants_battery_j: float


REDUCED = Size(5, (10, 20, 50), SHIPPED_SIDE_M, 200, 25, 400)
FULL = Size(10, (10, 20, 50, 100), PAPER_SIDE_M, 2000, 1500, 2000)

VARIANTS: dict[str, tuple[str, float, dict[str, Any]]] = {
    "`qscr`": ("qscr", SHIPPED_SIDE_M, {}),
    "`qscr`, weights fixed and equal": ("qscr", SHIPPED_SIDE_M, {"fixed_weights": [0.2] * 5}),
    "`qscr`, energy fixed at 0.6": ("qscr", SHIPPED_SIDE_M, {"fixed_weights": [0.6] + [0.1] * 4}),
    "`icra`": ("icra", SHIPPED_SIDE_M, {}),
    "`icra`, hellos at 0.6 s": ("icra", SHIPPED_SIDE_M, {"hello_s": QSCR_HELLO_S}),
    "`wca`": ("wca", SHIPPED_SIDE_M, {}),
    "`wca`, hellos at 0.6 s": ("wca", SHIPPED_SIDE_M, {"hello_s": QSCR_HELLO_S}),
    "`qscr` in the 10 km square": ("qscr", PAPER_SIDE_M, {}),
}


def reproduce(study: Study) -> None:
    size = FULL if study.full else REDUCED
    seeds = fresh_seeds(size.seeds)
    flights = {
        (case, drones, router): (
            paper_scenario(case, drones, size.side_m, size.battery_j, size.seconds),
            router,
        )
        for case, drones, router in product(CASES, size.drones, findings.ROUTERS)
    }
    observed = study.watch("flights of the three cases", observe, flights, seeds)
    sweep = findings.Sweep(size.drones, observed)
    findings.judge(study, sweep)
    findings.draw(study, sweep)

    battery_j = size.variants_battery_j
    variants = {
        name: (paper_scenario(BATTERIES, SHIPPED_DRONES, side_m, battery_j, 0, **changes), router)
        for name, (router, side_m, changes) in VARIANTS.items()
    }
    varied = study.watch("flights of variants", observe, variants, seeds)
    study.table("variants", findings.compare(varied))
