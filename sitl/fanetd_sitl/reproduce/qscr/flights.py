"""The three cases of the ICRA paper, which stand in for QSCR's own, and what a flight shows."""

from math import hypot
from statistics import fmean
from typing import Any, cast

from msgspec import Struct

from fanetd.core.protocols.clusters.learning import WeightLearner
from fanetd.core.protocols.clusters.protocol import Clustered
from fanetd.core.protocols.clusters.qscr import count_clusters
from fanetd_sitl.compare.jobs import Job
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.sim.simulation import Simulation

BATTERIES, DENSITY, SPEEDS = CASES = "uneven batteries", "uneven density", "unequal speeds"
SPREADS = {DENSITY: {"radius_spread": 0.5}, SPEEDS: {"speed_spread": 0.25}}
FORMING_STEP_S = 0.02
HEIGHT_M = 200


class Observed(Struct, frozen=True):
    """Of a flight up to its end or its first empty battery. Shares are in percent."""

    seconds: float
    delivered: int
    delivery: float
    bound: float
    delay_ms: float
    control_ms_per_s: float
    watts: float
    forming_s: float
    role_changes_per_minute: float
    isolated: float
    updates: int
    """Of the controller's table."""
    equal_weights: float
    """The share of the time for which the controller chose them."""


def paper_scenario(
    case: str, drones: int, side_m: float, battery_j: float, seconds: float, **clusters: Any
) -> Scenario:
    """With uneven batteries it lasts until one is empty, which at 1 W or more it must be."""
    area = [side_m, side_m, HEIGHT_M]
    shipped = load_scenario("qscr").routing.clusters
    table = {"epoch_s": shipped.epoch_s, "speeds": shipped.speeds, "diagonal_m": hypot(*area)}
    return load_scenario(
        "qscr",
        drones=drones,
        area_m=area,
        ground=[[side_m / 2, side_m / 2, 2]],
        seconds=battery_j + 1 if case == BATTERIES else seconds,
        motion=SPREADS.get(case),
        energy={"battery_wh": battery_j / 3600} | ({} if case == BATTERIES else {"charge": [1, 1]}),
        routing={"clusters": table | clusters},
    )


def observe(job: Job) -> Observed:
    flight = Simulation(job.scenario, protocol=job.router.protocol, seed=job.seed)
    scenario, scorer = flight.scenario, flight.scorer
    drones = [cast(Clustered, host.node.protocol) for host in flight.hosts[: scenario.drones]]
    assert flight.control
    learner = cast(WeightLearner | None, flight.control.desk.by_name.get(job.router.protocol))

    while not all(drone.role for drone in drones) and flight.now < scenario.seconds:
        flight.run_until(flight.now + FORMING_STEP_S)
    forming_s = flight.now
    isolated: list[int] = []
    is_equal: list[bool] = []
    while not isolated or (flight.now < scenario.seconds and not flight.batteries.lifetime_s):
        flight.run_until(int(flight.now) + 1)
        leaders = {drone.node.address: drone.election.leader for drone in drones}
        isolated.append(count_clusters(leaders)[0])
        is_equal.append(bool(learner and learner.action == 0))

    seconds, total = flight.batteries.lifetime_s or flight.now, scorer.total
    joules = flight.batteries.radio_j(flight.medium.stations, flight.now)[: scenario.drones]
    return Observed(
        seconds=seconds,
        delivered=total.delivered,
        delivery=100 * total.delivered / max(1, total.generated),
        bound=100 * total.deliverable / max(1, total.generated),
        delay_ms=scorer.latency_ms(0.5) or 0.0,
        control_ms_per_s=1000 * flight.medium.control_airtime / scenario.nodes / flight.now,
        watts=float(joules.mean()) / flight.now,
        forming_s=forming_s,
        role_changes_per_minute=60 * fmean([each.role_changes for each in drones]) / flight.now,
        isolated=fmean(isolated),
        updates=learner.updates if learner else 0,
        equal_weights=100 * fmean(is_equal),
    )
