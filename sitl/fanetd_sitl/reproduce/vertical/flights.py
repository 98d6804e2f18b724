"""The paper's scenario in the packet simulator, where reports and plans cross the same radio."""

from msgspec import Struct

from fanetd.core.protocols.vertical.choosers import CHOOSERS
from fanetd_sitl.reproduce.estimates import estimate
from fanetd_sitl.reproduce.measures import (
    Measure,
    airtime,
    breakage,
    delivery,
    hops,
    joules_per_delivery,
    mean,
)
from fanetd_sitl.reproduce.seeds import fresh_seeds
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scoring.result import Result

NO_CONTROLLER = "no controller"


class Swarm(Struct, frozen=True):
    drones: int
    seconds: float
    seeds: int
    policies: tuple[str, ...] = (*CHOOSERS, NO_CONTROLLER)


REDUCED = (Swarm(40, 30, 3), Swarm(100, 20, 1, ("dqn",)))
# A ground node makes the 250th.
FULL = tuple(Swarm(drones, 120, 10) for drones in (40, 100, 150, 200, 249))
COLUMNS: list[tuple[str, Measure, str]] = [
    ("Delivered (%)", delivery, ".0f"),
    ("Hops", hops, ".1f"),
    ("Energy per delivery (J)", joules_per_delivery, ".1f"),
    ("Hops broken (%)", breakage, ".1f"),
    ("Control air (ms/s)", airtime, ".2f"),
]


def fly(study: Study, swarms: tuple[Swarm, ...]) -> None:
    rows = [["Drones", "Policy", *(title for title, _, _ in COLUMNS)]]
    lifetimes = [["Lifetime (s)", "Delivered in it"]]
    has_deaths = False
    for swarm in swarms:
        for name, results in _fly_swarm(study, swarm).items():
            cells = [format(mean(measure, results), spec) for _, measure, spec in COLUMNS]
            rows.append([str(swarm.drones), name, *cells])
            lifetimes.append(_lifetime(results))
            has_deaths |= any(each.lifetime_s for each in results)
    if has_deaths:
        rows = [row + cells for row, cells in zip(rows, lifetimes, strict=True)]
    study.table("flights", rows)


def _fly_swarm(study: Study, swarm: Swarm) -> dict[str, list[Result]]:
    scenario = load_scenario("vertical", drones=swarm.drones, seconds=swarm.seconds)
    flights = {}
    for policy in swarm.policies:
        if policy == NO_CONTROLLER:
            flights[policy] = load_scenario(scenario, ground=[]), "vertical"
        else:
            flights[f"`{policy}`"] = scenario, f"vertical+{policy}"
    return study.fly(f"flights of {swarm.drones} drones", flights, fresh_seeds(swarm.seeds))


def _lifetime(results: list[Result]) -> list[str]:
    if not all(each.lifetime_s for each in results):
        return ["outlasts a flight", ""]
    return [
        f"{estimate(each.lifetime_s or 0 for each in results):.0f}",
        f"{estimate(each.delivered_in_lifetime or 0 for each in results):.0f}",
    ]
