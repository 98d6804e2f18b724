"""Q-Proposed against GPSR and QGeo as the swarm grows, with the courier and without it."""

from collections.abc import Sequence
from math import log
from statistics import fmean
from typing import Any

from msgspec import Struct

from fanetd_sitl.reproduce.estimates import Estimate, estimate, lead, percent_more
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.reproduce.measures import Measure, airtime, bound, delivery, hops, mean
from fanetd_sitl.reproduce.seeds import fresh_seeds
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scoring.result import Result

GEO, QGEO, OURS = PROTOCOLS = "gpsr", "qgeo", "q-proposed"
READINGS: dict[str, dict[str, Any]] = {
    "With signal strength": {"radio": {"station_counters": True}},
    "With `score_by_progress`": {"routing": {"geographic": {"score_by_progress": True}}},
}


class Size(Struct, frozen=True):
    drones: Sequence[int]
    carried_s: float
    """The length of a flight with the courier. A short one shortens the packets' lifetime too."""
    routed_s: float
    seeds: int


REDUCED = Size((20, 45, 70), 210, 60, 3)
FULL = Size(range(20, 71, 10), 2000, 2000, 10)


def delay_s(result: Result) -> float:
    return (result.latency_mean_ms or 0.0) / 1000


def energy_kj(result: Result) -> float:
    return (result.flight_energy_j + result.radio_energy_j) / 1000


MEASURES: dict[str, Measure] = {
    "Delivered (%)": delivery,
    "Mean delay (s)": delay_s,
    "Hops": hops,
    "Control airtime (ms/s)": airtime,
}


class Sweep(Struct):
    drones: Sequence[int]
    results: dict[tuple[str, int], list[Result]]

    def at(self, measure: Measure, protocol: str, drones: int) -> Estimate:
        return mean(measure, self.results[protocol, drones])

    def by_seed(self, measure: Measure, protocol: str) -> list[float]:
        """Over all sizes. Those of one seed share drones, so only seeds are independent."""
        sizes = [self.results[protocol, drones] for drones in self.drones]
        return [fmean(map(measure, flights)) for flights in zip(*sizes, strict=True)]

    def lead(self, measure: Measure, first: str, second: str) -> Estimate:
        return lead(self.by_seed(measure, first), self.by_seed(measure, second))

    def percent_more(self, measure: Measure, first: str, second: str) -> Estimate:
        return percent_more(self.by_seed(measure, first), self.by_seed(measure, second))

    def panel(self, label: str, measure: Measure, title: str = "") -> Panel:
        series: dict[str, Sequence[Estimate | None]] = {
            protocol: [self.at(measure, protocol, drones) for drones in self.drones]
            for protocol in PROTOCOLS
        }
        if measure is delivery:
            series["bound"] = [self.at(bound, OURS, drones) for drones in self.drones]
        return Panel("Drones", label, self.drones, series, title)


def reproduce(study: Study) -> None:
    size = FULL if study.full else REDUCED
    seeds = fresh_seeds(size.seeds)

    def sweep(step: str, **changes: Any) -> Sweep:
        flights = {
            (protocol, drones): (load_scenario(OURS, drones=drones, **changes), protocol)
            for protocol in PROTOCOLS
            for drones in size.drones
        }
        return Sweep(size.drones, study.fly(step, flights, seeds))

    carried = sweep("flights with the courier", seconds=size.carried_s)
    routed = sweep("flights without it", seconds=size.routed_s, traffic={"carried_for_s": 0})
    _claim_ranking(study, carried)
    _claim_levels(study, carried, routed)
    _tabulate(study, carried, routed)
    _draw(study, carried, routed)
    _try_readings(study, carried, size.carried_s, seeds)


def _claim_ranking(study: Study, carried: Sweep) -> None:
    """Each margin is the least that the paper reports at any size."""
    for first, second, points in ((OURS, GEO, 9), (OURS, QGEO, 4), (QGEO, GEO, 5)):
        ahead = carried.lead(delivery, first, second)
        claim = f"`{first}` delivers {points} points more than `{second}`"
        study.claim(claim, f"{ahead:+.1f} points", ahead.is_above(points))
    for second, percent in ((GEO, 16), (QGEO, 3)):
        change = carried.percent_more(delay_s, OURS, second)
        claim = f"`{OURS}` has {percent}% less delay than `{second}`"
        study.claim(claim, f"{change:+.1f}%", change.is_below(-percent))
    measured = f"{carried.percent_more(energy_kj, OURS, QGEO):+.4f}%, computing aside"
    study.claim(f"`{OURS}` takes 18% more energy than `{QGEO}`", measured, "untested")


def _claim_levels(study: Study, carried: Sweep, routed: Sweep) -> None:
    for drones, least in ((carried.drones[0], 85), (carried.drones[-1], 90)):
        for claim, sweep in (
            (f"It delivers {least}% with {drones} drones", carried),
            ("The same, if nothing is carried", routed),
        ):
            delivered = sweep.at(delivery, OURS, drones)
            study.claim(claim, f"{delivered:.1f}%", delivered.is_above(least))
    delays = carried.by_seed(delay_s, OURS)
    delay = estimate(delays)
    # A factor of a thousand is judged on a log scale, where the interval cannot reach zero.
    as_printed = estimate(log(each + 1e-6) for each in delays).is_below(log(0.036))
    study.claim("Its delay is at most 36 ms, as printed", f"{delay:.1f} s", as_printed)
    study.claim("The same, read as 36 s", f"{delay:.1f} s", delay.is_below(36))


def _tabulate(study: Study, carried: Sweep, routed: Sweep) -> None:
    rows = [["Delivered (%)", *[f"{drones} drones" for drones in carried.drones]]]
    for how, sweep in (("carried", carried), ("routed only", routed)):
        lines = [(f"`{each}`", delivery, each) for each in PROTOCOLS] + [("Bound", bound, OURS)]
        for title, measure, protocol in lines:
            cells = [f"{sweep.at(measure, protocol, drones):.1f}" for drones in sweep.drones]
            rows.append([f"{title}, {how}", *cells])
    study.table("delivery", rows)


def _draw(study: Study, carried: Sweep, routed: Sweep) -> None:
    panels = [carried.panel(*each, "With the courier") for each in MEASURES.items()]
    panels.insert(1, routed.panel("Delivered (%)", delivery, "Routed only"))
    panels.append(carried.panel("Flight and radio energy (kJ)", energy_kj, "With the courier"))
    study.figure("drones", panels)


def _try_readings(study: Study, carried: Sweep, seconds: float, seeds: Sequence[int]) -> None:
    drones = carried.drones[0]
    flights = {
        title: (load_scenario(OURS, drones=drones, seconds=seconds, **changes), OURS)
        for title, changes in READINGS.items()
    }
    results = {"As above": carried.results[OURS, drones]} | study.fly("readings", flights, seeds)
    rows = [
        [title, *[f"{mean(measure, flown):.2f}" for measure in MEASURES.values()]]
        for title, flown in results.items()
    ]
    study.table("readings", [[f"`{OURS}`, {drones} drones", *MEASURES], *rows])
