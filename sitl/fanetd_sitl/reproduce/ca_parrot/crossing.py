"""A flight that the paper does not have: from one radio environment into the next."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from fanetd.core.protocols.parrot.adaptive import CaParrot
from fanetd.core.protocols.parrot.settings import ENVIRONMENTS
from fanetd_sitl.reproduce.ca_parrot import measures
from fanetd_sitl.reproduce.ca_parrot.flights import Size
from fanetd_sitl.reproduce.ca_parrot.measures import delivery, latency, mean
from fanetd_sitl.reproduce.estimates import estimate
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.scoring.result import Result
from fanetd_sitl.sim.simulation import Simulation

LOOK_EVERY_S = 5

Places = NDArray[np.intp]
"""By look and drone, a place in ENVIRONMENTS. The scenario's zones are in that order too."""


def watch(scenario: Scenario, seed: int) -> tuple[Result, Places, Places]:
    """Flies `ca-parrot`. Returns its result, where the drones were, and where they thought so."""
    simulation = Simulation(scenario, protocol="ca-parrot", seed=seed)
    protocols = [each for h in simulation.hosts if isinstance(each := h.node.protocol, CaParrot)]
    truths, beliefs = [], []
    for time_s in _looks(scenario):
        simulation.run_until(time_s)
        assert simulation.snapshot.zones is not None
        truths.append(simulation.snapshot.zones.diagonal())
        beliefs.append([ENVIRONMENTS.index(each.classifier.environment) for each in protocols])
    return simulation.run(), np.array(truths), np.array(beliefs)


def _looks(scenario: Scenario) -> range:
    return range(LOOK_EVERY_S, int(scenario.seconds) + 1, LOOK_EVERY_S)


def run(study: Study, size: Size) -> None:
    seeds, seconds = measures.seeds(size.crossing.seeds), size.crossing.seconds
    scenario = load_scenario("crossing", seconds=seconds)
    watched = study.map("crossings", partial(watch, scenario), seeds)
    adapting, truths, beliefs = zip(*watched, strict=True)
    panels = [
        _shares("Drones that are there, %", np.array(truths), scenario),
        _shares("Drones that think so, %", np.array(beliefs), scenario),
    ]
    study.figure("crossing", panels)

    fixed = load_scenario("crossing", seconds=seconds, routing={"parrot": {"classify": False}})
    others = {
        "`ca-parrot`, kept rural": (fixed, "ca-parrot"),
        "`parrot`": (scenario, "parrot"),
    }
    flown = study.fly("crossings without the classifier", others, seeds)
    right = estimate(100 * (truth == belief).mean() for _, truth, belief in watched)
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
        lead = measures.difference(delivery, flights, adapting)
        delivered, delay = mean(delivery, flights), mean(latency, flights)
        rows.append([name, f"{delivered:.1f}", f"{lead:+.1f}", f"{delay:.2f}", ""])
    study.table("crossing", rows)


def _shares(label: str, places: Places, scenario: Scenario) -> Panel:
    """`places` is by seed first."""
    panel = Panel("Time, s", label, _looks(scenario), {})
    for place, name in enumerate(ENVIRONMENTS):
        by_look = 100 * (places == place).mean(axis=(0, 2))
        panel.series[name] = [estimate([share]) for share in by_look.tolist()]
    return panel
