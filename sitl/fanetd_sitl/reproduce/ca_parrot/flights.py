"""The paper's flight, in each of its radio environments."""

from typing import Any

from fanetd.core.protocols.parrot.settings import Environment
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scenarios.schema import Scenario

CHANNELS: dict[Environment, dict[str, Any]] = {
    "rural": {},
    "suburban": {"path_loss": "two-ray"},
    "urban": {"nakagami_m": 2},
}


def paper_scenario(environment: Environment, **changes: Any) -> Scenario:
    name = f"ca-parrot-{environment}"
    return load_scenario("ca-parrot", name=name, radio=CHANNELS[environment], **changes)
