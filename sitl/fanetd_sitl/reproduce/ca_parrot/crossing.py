"""A flight that the paper does not have: from one radio environment into the next."""

import numpy as np
from msgspec import Struct

from fanetd.core.protocols.parrot.adaptive import CaParrot
from fanetd.core.protocols.parrot.settings import ENVIRONMENTS
from fanetd_sitl.compare.jobs import Job
from fanetd_sitl.reproduce.ca_parrot.flights import Size
from fanetd_sitl.reproduce.ca_parrot.measures import difference, latency
from fanetd_sitl.reproduce.estimates import estimate
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.reproduce.measures import delivery, mean
from fanetd_sitl.reproduce.seeds import fresh_seeds
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.scoring.result import Result
from fanetd_sitl.sim.simulation import Simulation

LOOK_EVERY_S = 5

Places = list[list[int]]
"""By look and drone, a place in ENVIRONMENTS. The scenario's zones are in that order too."""


class Watched(Struct, frozen=True):
    result: Result
    truths: Places
    beliefs: Places


def watch(job: Job) -> Watched:
    simulation = Simulation(job.scenario, protocol=job.router.protocol, seed=job.seed)
    protocols = [each for h in simulation.hosts if isinstance(each := h.node.protocol, CaParrot)]
    truths, beliefs = [], []
    for time_s in _looks(job.scenario):
        simulation.run_until(time_s)
        assert simulation.snapshot.zones is not None
        truths.append(simulation.snapshot.zones.diagonal().tolist())
        beliefs.append([ENVIRONMENTS.index(each.classifier.environment) for each in protocols])
    return Watched(simulation.run(), truths, beliefs)


def _looks(scenario: Scenario) -> range:
    return range(LOOK_EVERY_S, int(scenario.seconds) + 1, LOOK_EVERY_S)


def run(study: Study, size: Size) -> None:
    seeds, seconds = fresh_seeds(size.crossing.seeds), size.crossing.seconds
    scenario = load_scenario("crossing", seconds=seconds)
    (watched,) = study.watch("crossings", watch, {"": (scenario, "ca-parrot")}, seeds).values()
    adapting = [each.result for each in watched]
    panels = [
        _shares("Drones that are there, %", [each.truths for each in watched], scenario),
        _shares("Drones that think so, %", [each.beliefs for each in watched], scenario),
    ]
    study.figure("crossing", panels)

    fixed = load_scenario("crossing", seconds=seconds, routing={"parrot": {"classify": False}})
    others = {
        "`ca-parrot`, kept rural": (fixed, "ca-parrot"),
        "`parrot`": (scenario, "parrot"),
    }
    flown = study.fly("crossings without the classifier", others, seeds)
    right = estimate(100 * np.equal(each.truths, each.beliefs).mean() for each in watched)
    rows = [
        ["Router", "Delivery, %", "Points on `ca-parrot`", "Mean latency, ms", "Class right, %"],
        [
            "`ca-parrot`",
            f"{mean(delivery, adapting):.1f}",
            "",
            f"{mean(latency, adapting):.2f}",
            f"{right:.0f}",
        ],
    ]
    for name, flights in flown.items():
        lead = difference(delivery, flights, adapting)
        delivered, delay = mean(delivery, flights), mean(latency, flights)
        rows.append([name, f"{delivered:.1f}", f"{lead:+.1f}", f"{delay:.2f}", ""])
    study.table("crossing", rows)


def _shares(label: str, by_seed: list[Places], scenario: Scenario) -> Panel:
    panel = Panel("Time, s", label, _looks(scenario), {})
    for place, name in enumerate(ENVIRONMENTS):
        by_look = 100 * np.equal(by_seed, place).mean(axis=(0, 2))
        panel.series[name] = [estimate([share]) for share in by_look.tolist()]
    return panel
