"""The paper's scenario in the packet simulator, where reports and plans cross the same radio."""

from msgspec import Struct

from fanetd_sitl.reproduce.estimates import estimate
from fanetd_sitl.reproduce.study import FIRST_SEED, Study
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scoring.result import Result

POLICIES = ("dqn", "qtable", "random", "optimal", "shortest")
NO_CONTROLLER = "no controller"


class Swarm(Struct, frozen=True):
    drones: int
    seconds: float
    seeds: int
    policies: tuple[str, ...] = (*POLICIES, NO_CONTROLLER)


REDUCED = (Swarm(40, 30, 3), Swarm(100, 20, 1, ("dqn",)))
# A ground node makes the 250th.
FULL = tuple(Swarm(drones, 120, 10) for drones in (40, 100, 150, 200, 249))
HEADER = [
    "Drones",
    "Policy",
    "Delivered (%)",
    "Hops",
    "Energy per delivery (J)",
    "Hops broken (%)",
    "Control air (ms/s)",
]


def fly(study: Study, swarms: tuple[Swarm, ...]) -> None:
    rows, lifetimes = [HEADER], [["Lifetime (s)", "Delivered in it"]]
    has_deaths = False
    for swarm in swarms:
        for name, results in _fly_swarm(study, swarm).items():
            rows.append([str(swarm.drones), name, *_cells(results)])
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
    seeds = range(FIRST_SEED, FIRST_SEED + swarm.seeds)
    return study.fly(f"flights of {swarm.drones} drones", flights, seeds)


def _cells(results: list[Result]) -> list[str]:
    return [
        f"{estimate(100 * each.pdr for each in results):.0f}",
        f"{estimate(each.mean_hops or 0 for each in results):.1f}",
        f"{estimate(each.radio_energy_j / max(1, each.delivered) for each in results):.1f}",
        f"{estimate(100 * each.link_breakage for each in results):.1f}",
        f"{estimate(each.control_air_ms_per_s for each in results):.2f}",
    ]


def _lifetime(results: list[Result]) -> list[str]:
    if not all(each.lifetime_s for each in results):
        return ["outlasts a flight", ""]
    return [
        f"{estimate(each.lifetime_s or 0 for each in results):.0f}",
        f"{estimate(each.delivered_in_lifetime or 0 for each in results):.0f}",
    ]
