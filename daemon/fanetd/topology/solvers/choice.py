"""The solvers by name. Each is imported only when it is chosen."""

from functools import partial
from importlib.util import find_spec
from math import inf
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from fanetd.errors import UserError

if TYPE_CHECKING:
    from fanetd.topology.planner import Solver

EXACT_UP_TO = 60  # beyond it, the proof can take many seconds
MOST_DRONES = {
    "local": 500,
    "exact": 300,
    "wavegan": 300,
    "greedy": 300,
    "beam": 300,
    "nn-2opt": 500,
}


def default_solver(drones: int) -> str:
    return "exact" if drones <= EXACT_UP_TO and find_spec("highspy") else "local"


def choose_solver(
    name: str, drones: int, model: Path | None = None, seconds: float = inf
) -> "Solver":
    """`seconds` is for all the calls of `exact` together."""
    if drones > MOST_DRONES[name]:
        raise UserError(f"`{name}` plans for at most {MOST_DRONES[name]:,} drones, not {drones:,}")
    if name in ("wavegan", "greedy"):
        from fanetd.topology.solvers.wavegan import greedy, load_generator, wavegan

        decode = wavegan if name == "wavegan" else greedy
        return partial(decode, generator=load_generator(drones, model))
    if model:
        raise UserError(f"`{name}` runs no model: add --solver wavegan")
    if name == "exact":
        from fanetd.topology.solvers.exact import exact

        return partial(exact, until=monotonic() + seconds)
    from fanetd.topology.solvers import baselines, beam, local

    others: dict[str, Solver] = {
        "local": local.local_search,
        "beam": beam.beam_on_costs,
        "nn-2opt": baselines.nearest_with_two_opt,
    }
    return others[name]
