"""The ground's dispatcher, hosted by the simulator. Run it to score the cut-off forecast.

A message gets through if the routes, and the true links under them, lead to its end.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from random import Random
from statistics import median

from fanetd.core.status import describe_node
from fanetd.ground.logic.dispatcher import Dispatcher
from fanetd.ground.logic.forecast import HORIZON_S
from fanetd.ground.logic.reporter import Reporter
from fanetd.ground.logic.roster import Roster
from fanetd.ground.settings import REPORT_EVERY_S
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.simulation import Simulation
from fanetd_sitl.world.paths import best_delivery

LASTING_S = 2
GRACE_S = 5


@dataclass
class Ring:
    keys: list[bytes]
    ground_key: bytes | None = None
    survives_reboot: bool = True


class HostedGround:
    def __init__(self, scenario, seed):
        self.sim, rng = Simulation(scenario, seed=seed), Random(seed)
        self.ground, keys = scenario.drones, [rng.randbytes(32)]
        self.addresses = [host.node.address for host in self.sim.hosts]
        self.dispatcher = Dispatcher(keys, {self.addresses[self.ground]}, Roster({}), rng)
        self.reporters = [
            Reporter(address, Ring(keys), rng.randbytes(32), REPORT_EVERY_S, rng, 0.0)
            for address in self.addresses
        ]
        self.sizes = []
        self.truly_connected, self.forecasts = [], []

    def fly(self):
        for now in range(1, int(self.sim.scenario.seconds)):
            self.sim.run_until(now)
            for index in range(len(self.reporters)):
                if (now + index) % REPORT_EVERY_S == 0 or self.reporters[index].owes_greeting:
                    self._converse(index, now)
            best = best_delivery(self.sim.snapshot.delivery[None])[0]
            self.truly_connected.append(best[:, self.ground] >= 0.5)
            cut_offs = self.dispatcher.cut_offs(now)
            self.forecasts.append([cut_offs.get(address) for address in self.addresses])
        return self

    def _converse(self, index, now):
        node, reporter = self.sim.hosts[index].node, self.reporters[index]
        if self._leads(index, self.ground) and self._leads(self.ground, index):
            payload = reporter.report(describe_node(node, now), node.tracker, now)
            self.sizes.append(len(payload))
            if answer := self.dispatcher.receive(node.address, payload, now):
                reporter.receive(answer, now)

    def _leads(self, at, to):
        for _ in self.addresses:
            if at == to:
                return True
            via = self.sim.next_hops[at][to]
            if via < 0 or self.sim.snapshot.delivery[at, via] < 0.5:
                return False
            at = via
        return False

    def score(self, tally, errors):
        """A cut-off counts if it lasts, and if the drone was connected for 10 s before it."""
        for drone in range(self.ground):
            up = [each[drone] for each in self.truly_connected]
            said = [each[drone] for each in self.forecasts]
            for now in range(30, len(up) - HORIZON_S - GRACE_S):
                if all(up[now - 10 : now]) and not any(up[now : now + LASTING_S]):
                    tally["cut-offs"] += 1
                    for lead in (2, 5, 10):
                        tally[lead] += said[now - lead] is not None
                    if said[now - 5] is not None:
                        errors.append(abs(said[now - 5] - 5))
                if up[now] and said[now] is not None:
                    tally["warnings"] += 1
                    tally["true"] += not all(up[now : now + said[now] + GRACE_S + 1])


def measure(base, seeds, seconds, **changes):
    """Ten drones and a ground node in the middle, with no other traffic."""
    tally, errors, sizes = Counter(), [], []
    changes = {"ground": [[250, 250, 2]], "traffic": {"flows": []}} | changes
    for seed in seeds:
        hosted = HostedGround(load_scenario(base, seconds=seconds, **changes), seed).fly()
        hosted.score(tally, errors)
        sizes += hosted.sizes
    return {
        "cut-offs": tally["cut-offs"],
        **{
            f"warned {lead} s before": round(tally[lead] / max(1, tally["cut-offs"]), 2)
            for lead in (2, 5, 10)
        },
        "warnings that came true": round(tally["true"] / max(1, tally["warnings"]), 2),
        "median error 5 s before": median(errors) if errors else None,
        "median report bytes": median(sizes),
    }


if __name__ == "__main__":
    for name in sys.argv[1:]:
        # Under fading the swarm seldom loses a ground node in its middle.
        corner = {"ground": [[60, 60, 2]]} if name == "urban" else {}
        print(name, measure(name, range(1, 5), 600, **corner), flush=True)
