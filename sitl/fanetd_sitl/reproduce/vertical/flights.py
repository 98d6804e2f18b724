"""The paper's scenario in the packet simulator, where reports and plans cross the same radio."""

from msgspec import Struct

from fanetd_sitl.reproduce.estimates import estimate
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scoring.result import Result

POLICIES = ("dqn", "qtable", "random", "optimal", "shortest")
NO_CONTROLLER = "no controller"


class Swarm(Struct, frozen=True):
    drones: int
    seconds: float
    policies: tuple[str, ...] = (*POLICIES, NO_CONTROLLER)


REDUCED = (Swarm(40, 30), Swarm(100, 20, ("dqn",)))
# A ground node makes the 250th.
FULL = tuple(Swarm(drones, 120) for drones in (40, 100, 150, 200, 249))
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
    flights = {}
    for swarm in swarms:
        for policy in swarm.policies:
            scenario = load_scenario("vertical", drones=swarm.drones, seconds=swarm.seconds)
            if policy == NO_CONTROLLER:
                flights[swarm.drones, policy] = load_scenario(scenario, ground=[]), "vertical"
            else:
                flights[swarm.drones, f"`{policy}`"] = scenario, f"vertical+{policy}"
    results = study.fly("flights", flights, study.seeds(3, 10))
    rows = [
        HEADER,
        *([str(drones), name, *_cells(each)] for (drones, name), each in results.items()),
    ]
    if any(result.lifetime_s for each in results.values() for result in each):
        more = [["Lifetime (s)", "Delivered in it"], *map(_lifetime, results.values())]
        rows = [row + cells for row, cells in zip(rows, more, strict=True)]
    study.table("flights", rows)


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
