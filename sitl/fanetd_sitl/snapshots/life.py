"""One swarm's life on snapshots, from full batteries until three quarters are empty."""

from math import ceil

from msgspec import Struct, structs

from fanetd.core.model import Model
from fanetd.core.protocols.vertical.choosers import CHOOSERS
from fanetd.core.protocols.vertical.planner import Planner
from fanetd.core.protocols.vertical.survey import EPOCH_S
from fanetd.inference.loading import load_model
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.snapshots.swarm import SteppedSwarm
from fanetd_sitl.snapshots.traffic import PACKETS_PER_STEP, Tally, carry
from fanetd_sitl.world.seeds import array_stream, scalar_stream

UNIFORM_RANGES_M = (500.0, 500.0, 500.0)
PLANE_RANGES_M = (100.0, 300.0, 500.0)
LOWEST_SPEED, TOP_SPEED = 10.0, 100.0
EMPTY_SHARE = 0.75
MOST_STEPS = 300


class Setting(Struct, frozen=True):
    drones: int = 100
    top_speed: float = TOP_SPEED
    ranges_m: tuple[float, float, float] = UNIFORM_RANGES_M
    central: bool = True

    def scenario(self) -> Scenario:
        """The paper's, with every speed's excess over the lowest scaled to fit `top_speed`."""
        shipped = load_scenario("vertical")
        scale = (self.top_speed - LOWEST_SPEED) / (TOP_SPEED - LOWEST_SPEED)
        planes = []
        for plane, range_m in zip(shipped.planes, self.ranges_m, strict=True):
            low, high = (LOWEST_SPEED + (each - LOWEST_SPEED) * scale for each in plane.speed)
            planes.append(structs.replace(plane, speed=(low, high), range_m=range_m))
        return structs.replace(shipped, planes=planes)


class Life(Struct, frozen=True):
    tally: Tally
    connected: float
    """The share of pairs that had a path in the first step."""
    has_ended: bool
    """False if it was stopped after `MOST_STEPS`."""

    @property
    def seconds(self) -> float:
        return self.tally.packets * EPOCH_S / PACKETS_PER_STEP

    @property
    def joules_per_delivery(self) -> float:
        return self.tally.spent_j / max(1, self.tally.delivered)

    @property
    def breakage(self) -> float:
        return (self.tally.moved_apart + self.tally.found_empty) / max(1, self.tally.hops)


def live(setting: Setting, policy: str, seed: int, model: Model | None = None) -> Life:
    """Without a `model`, a policy that needs one runs the shipped one."""
    chooser = CHOOSERS[policy]
    if chooser.model_kind and not model:
        model = load_model(chooser.model_kind)
    swarm = SteppedSwarm(setting.scenario(), setting.drones, seed)
    planner, tally = Planner(), Tally()
    pairs, draws = array_stream(seed, "pairs"), scalar_stream(seed, "choices")
    survivors = max(1, setting.drones - ceil(EMPTY_SHARE * setting.drones))
    for step in range(MOST_STEPS):
        graph = planner.lay_out(swarm.survey(), setting.central).graph
        carry(swarm, chooser(graph, model, draws), pairs, tally, survivors)
        if step == 0:
            connected = tally.connected / tally.packets
        swarm.step()
        if (swarm.joules > 0).sum() <= survivors:
            return Life(tally, connected, True)
    return Life(tally, connected, False)
