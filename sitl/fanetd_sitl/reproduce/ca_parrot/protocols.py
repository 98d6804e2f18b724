"""The paper's figures 9 and 10: each protocol in each radio environment."""

from fanetd.core.protocols.parrot.settings import Environment
from fanetd_sitl.ns3.settings import NS3_ROUTERS
from fanetd_sitl.reproduce.ca_parrot.flights import Size, paper_scenario
from fanetd_sitl.reproduce.ca_parrot.measures import (
    bears_out,
    difference,
    latency,
    percent_change,
    shortfall,
)
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.reproduce.measures import Flights, Measure, airtime, bound, delivery, hops, mean
from fanetd_sitl.reproduce.seeds import fresh_seeds
from fanetd_sitl.reproduce.study import Study

OWN = "ca-parrot"
OURS = [OWN, "parrot", "gpsr"]
CLASSICS = ["ns3-aodv", "ns3-olsr", "gpsr"]
WITHIN_POINTS = 5
HIGH_DELIVERY = 90

# Where, of what, against whom, and by what percentage. Of several, the worst is taken: "up to".
GAINS: list[tuple[Environment, Measure, str, list[str], int]] = [
    ("rural", delivery, "PARRoT", ["parrot"], 3),
    ("rural", delivery, "AODV", ["ns3-aodv"], 48),
    ("rural", delivery, "B.A.T.Mobile", [], 19),
    ("rural", latency, "PARRoT", ["parrot"], -10),
    ("rural", latency, "OLSR", ["ns3-olsr"], -21),
    ("urban", delivery, "PARRoT", ["parrot"], 11),
    ("urban", delivery, "the worst of AODV, OLSR and GPSR", CLASSICS, 23),
    ("urban", delivery, "B.A.T.Mobile", [], 5),
    ("urban", latency, "PARRoT", ["parrot"], -23),
    ("urban", latency, "the worst of AODV, OLSR and GPSR", CLASSICS, -50),
    ("urban", latency, "B.A.T.Mobile", [], -9),
]
COLUMNS: list[tuple[str, Measure, str]] = [
    ("Delivery, %", delivery, ".1f"),
    ("Points under the bound", shortfall, ".1f"),
    ("Mean latency, ms", latency, ".2f"),
    ("Hops", hops, ".2f"),
    ("Control airtime, ms/s", airtime, ".2f"),
]

Flown = dict[Environment, dict[str, Flights]]


def run(study: Study, size: Size) -> None:
    routers = [*OURS, *(NS3_ROUTERS if study.has_ns3() else [])]
    flown: Flown = {}
    for environment, batch in size.comparison.items():
        scenario = paper_scenario(environment, seconds=batch.seconds)
        flights = {router: (scenario, router) for router in routers}
        flown[environment] = {
            **study.fly(f"{environment} flights", flights, fresh_seeds(batch.seeds))
        }
    _tabulate(study, flown)
    _draw(study, flown, routers)
    _judge_rural(study, flown["rural"])
    for gain in GAINS:
        _judge_gain(study, flown, *gain)
    _judge_suburban(study, flown["suburban"])


def _tabulate(study: Study, flown: Flown) -> None:
    rows = [
        [place, f"`{router}`", *(format(mean(of, flights), spec) for _, of, spec in COLUMNS)]
        for place, by_router in flown.items()
        for router, flights in by_router.items()
    ]
    study.table("protocols", [["Environment", "Router", *(each[0] for each in COLUMNS)], *rows])


def _draw(study: Study, flown: Flown, routers: list[str]) -> None:
    def panel(label: str, measure: Measure, log_y: bool = False) -> Panel:
        series = {name: [mean(measure, each[name]) for each in flown.values()] for name in routers}
        return Panel("", label, list(flown), {**series}, log_y=log_y)

    delivered = panel("Delivery, %", delivery)
    delivered.series["bound"] = [mean(bound, each[OWN]) for each in flown.values()]
    study.figure("protocols", [delivered, panel("Mean latency, ms", latency, log_y=True)])


def _judge_rural(study: Study, flown: dict[str, Flights]) -> None:
    gap = mean(shortfall, flown[OWN])
    claim = f"Rural: delivery within {WITHIN_POINTS} points of the bound"
    study.claim(claim, f"{gap:.1f} points under", gap.is_below(WITHIN_POINTS))
    if study.has_ns3(claim := "Rural: AODV delivers more than OLSR and GPSR"):
        rival = max(CLASSICS[1:], key=lambda name: mean(delivery, flown[name]).mean)
        lead = difference(delivery, flown["ns3-aodv"], flown[rival])
        study.claim(claim, f"{lead:+.1f} points on `{rival}`", lead.is_above(0))


def _judge_gain(
    study: Study,
    flown: Flown,
    environment: Environment,
    measure: Measure,
    whom: str,
    routers: list[str],
    percent: int,
) -> None:
    claim = f"{environment.capitalize()}: {measure.__name__} {percent:+}% on {whom}"
    if not routers:
        study.claim(claim, f"{whom} is not built", "untested")
    elif set(routers) <= set(OURS) or study.has_ns3(claim):
        flights = flown[environment]
        gains = {name: percent_change(measure, flights[OWN], flights[name]) for name in routers}
        worst = max(gains, key=lambda name: gains[name].mean * percent)
        found = gains[worst]
        study.claim(claim, f"{found:+.1f}% on `{worst}`", bears_out(found, percent))


def _judge_suburban(study: Study, flown: dict[str, Flights]) -> None:
    if study.has_ns3(claim := f"Suburban: every protocol delivers well (over {HIGH_DELIVERY}%)"):
        worst = min(flown, key=lambda name: mean(delivery, flown[name]).mean)
        least = mean(delivery, flown[worst])
        study.claim(claim, f"The least is `{worst}`: {least:.1f}%", least.is_above(HIGH_DELIVERY))
    more = difference(hops, flown["parrot"], flown[OWN])
    claim = "Suburban: PARRoT takes more hops than CA-PARRoT"
    study.claim(claim, f"{more:+.2f} hops", more.is_above(0))
