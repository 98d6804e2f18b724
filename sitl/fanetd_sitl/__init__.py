"""The swarm harness: a simulated world, a fast simulator and a real-time lab.

The names below are its Python API; docs/simulator.md is the manual.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fanetd_sitl.scenarios.load import load_scenario
    from fanetd_sitl.scoring.result import Result
    from fanetd_sitl.sim.simulation import Simulation

__all__ = ["Result", "Simulation", "load_scenario"]
_MODULES = {
    "Result": "scoring.result",
    "Simulation": "sim.simulation",
    "load_scenario": "scenarios.load",
}


def __getattr__(name: str) -> Any:
    """Commands that need none of these start faster for not importing them."""
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
