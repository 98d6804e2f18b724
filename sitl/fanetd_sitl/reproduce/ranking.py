"""Every protocol through every routing paper's scenario, ranked on every paper's measure."""

from collections.abc import Callable

from msgspec import Struct

from fanetd.plugins import PROTOCOLS
from fanetd_sitl.reproduce.estimates import Estimate, estimate, lead
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.reproduce.measures import airtime, breakage, delivery, joules_per_delivery
from fanetd_sitl.reproduce.seeds import fresh_seeds
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.routers import DEFAULT_PROTOCOL
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scoring.result import Result

SCENARIOS = ("ca-parrot", "q-proposed", "qscr", "vertical")
NS3_ROUTERS = ("ns3-aodv", "ns3-olsr-tuned")
REDUCED_SEEDS, FULL_SEEDS = 5, 20

Flights = dict[str, list[Result]]
"""By router, in one scenario."""


class Measure(Struct, frozen=True):
    title: str
    of: Callable[[Result], float | None]
    spec: str
    more_is_better: bool = False

    def over(self, flights: list[Result]) -> Estimate | None:
        known = [value for flight in flights if (value := self.of(flight)) is not None]
        return estimate(known) if known else None


DELIVERY = Measure("Delivery, %", delivery, ".1f", True)
LIFETIME = Measure("Lifetime, s", lambda r: r.lifetime_s or r.seconds, ".0f", True)
LIFES_WORK = Measure(
    "Packets delivered in it",
    lambda r: r.delivered if r.delivered_in_lifetime is None else r.delivered_in_lifetime,
    ".0f",
    True,
)
MEASURES = (
    DELIVERY,
    Measure("Median delay, ms", lambda r: r.latency_median_ms, ",.1f"),
    Measure("Radio J per delivery", joules_per_delivery, ".3g"),
    LIFETIME,
    LIFES_WORK,
    Measure("Broken hops, %", breakage, ".1f"),
    Measure("Role changes per node", lambda r: r.role_changes_per_node, ".1f"),
    Measure("Control, ms/s", airtime, ".2f"),
)


def reproduce(study: Study) -> None:
    routers = [*PROTOCOLS, *(NS3_ROUTERS if study.has_ns3() else ())]
    seeds = fresh_seeds(FULL_SEEDS if study.full else REDUCED_SEEDS)
    rows = [["Scenario", "Router", *(measure.title for measure in MEASURES)]]
    leads = [["Scenario", "Measure", "Best rival", "Lead (95% interval)", "`predictive` is first"]]
    panels = []
    for name in SCENARIOS:
        scenario = load_scenario(name)
        flown = study.fly(f"{name} flights", {each: (scenario, each) for each in routers}, seeds)
        lasting = [LIFETIME, LIFES_WORK]
        unmeasured = [] if scenario.energy.runs_out else lasting
        rows += [[f"`{name}`", *row] for row in rank(flown, unmeasured)]
        leads += [
            [f"`{name}`", *judge_lead(flown, measure)]
            for measure in (DELIVERY, *lasting)
            if measure not in unmeasured
        ]
        bars = {router: [DELIVERY.over(flights)] for router, flights in flown.items()}
        panels.append(Panel("", DELIVERY.title, [name], dict(bars)))
    study.table("ranking", rows)
    study.table("leads", leads)
    study.figure("delivery", panels)


def rank(flown: Flights, unmeasured: list[Measure]) -> list[list[str]]:
    """A row for each router, the best delivery first. Means that print alike share a place."""
    rows = {router: [f"`{router}`"] for router in flown}
    for measure in MEASURES:
        means = {} if measure in unmeasured else _means(flown, measure)
        shown = {router: format(mean, measure.spec) for router, mean in means.items()}
        order = [shown[router] for router in means]
        for router, row in rows.items():
            text = shown.get(router)
            row.append(f"{text} ({order.index(text) + 1})" if text else "")
    return [rows[router] for router in _means(flown, DELIVERY)]


def judge_lead(flown: Flights, measure: Measure) -> list[str]:
    """Of `predictive` over the best of the others, seed by seed."""
    rival = next(router for router in _means(flown, measure) if router != DEFAULT_PROTOCOL)
    pair = flown[DEFAULT_PROTOCOL], flown[rival]
    gap = lead(*([measure.of(flight) or 0 for flight in flights] for flights in pair))
    verdict = "tied" if gap == Estimate(0, 0) else gap.is_above(0)
    return [measure.title, f"`{rival}`", format(gap, f"+{measure.spec}"), verdict]


def _means(flown: Flights, measure: Measure) -> dict[str, float]:
    """The best first."""
    found = {router: each.mean for router in flown if (each := measure.over(flown[router]))}
    return dict(sorted(found.items(), key=lambda item: item[1], reverse=measure.more_is_better))
