"""The paper's formulas. Link expiry itself is the shared `link_expiry`."""

from math import hypot, sqrt

from fanetd.core.motion.state import MAX_SPEED, Forecast, Vector, difference
from fanetd.core.protocols.parrot.settings import Prototype

# At 0, as it is until a node has had neighbours for two ticks, every value would tie.
LEAST_COHESION = 0.05


def mean_motion(path: list[tuple[float, Vector]]) -> Forecast | None:
    """The straight line from the start of a predicted path to its end."""
    if len(path) < 2:
        return None
    (start, here), (end, there) = path[0], path[-1]
    vx, vy, vz = (metres / (end - start) for metres in difference(there, here))
    return Forecast(start, *here, vx, vy, vz, 0.0) if hypot(vx, vy, vz) < MAX_SPEED else None


def cohesion(neighbours: set[int], earlier: set[int]) -> float:
    """Phi_Coh: how little a node's neighbourhood has changed."""
    shared = len(neighbours & earlier)
    return max(LEAST_COHESION, sqrt(shared / len(neighbours | earlier)) if shared else 0.0)


def discount(prototype: Prototype, expiry_s: float, horizon_s: float, cohesion: float) -> float:
    """gamma(j), for a link that lasts `expiry_s` to a neighbour of this cohesion."""
    gamma: float = prototype.discount * cohesion**prototype.cohesion_weight
    if expiry_s < horizon_s:
        gamma *= sqrt(expiry_s / horizon_s) ** prototype.link_weight
    return gamma
