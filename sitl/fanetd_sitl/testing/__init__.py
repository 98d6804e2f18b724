"""Swarm tests with pytest. Enable with `pytest_plugins = ["fanetd_sitl.testing"]`.

docs/swarm-tests.md is the manual.

PYTEST_DONT_REWRITE: it has no assertions, and pytest would warn a file that imports it as well.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from fanetd_sitl.testing.node import Node
from fanetd_sitl.testing.swarm import Swarm, start_swarm

__all__ = ["Node", "Swarm", "fly", "start_swarm"]


@pytest.fixture
def fly() -> Iterator[Callable[..., Swarm]]:
    """Starts a swarm, given the arguments of `start_swarm`. It ends with the test."""
    with ExitStack() as swarms:

        def start(*arguments: Any, **options: Any) -> Swarm:
            swarm = swarms.enter_context(start_swarm(*arguments, **options))
            swarms.callback(_print_logs, swarm)
            return swarm

        yield start


def _print_logs(swarm: Swarm) -> None:
    """pytest shows them if the test has failed."""
    for node in swarm.nodes:
        print(f"Router of node {node.index}:\n{node.log()}")
