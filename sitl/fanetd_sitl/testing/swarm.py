"""A lab that a test steers."""

import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from fanetd.errors import UserError
from fanetd.files import validate
from fanetd_sitl.autopilots.ardupilot.program import choose_autopilot
from fanetd_sitl.lab.launch import start_lab
from fanetd_sitl.lab.messages import Cut, Flying, Land, Mend, Order
from fanetd_sitl.routers import DEFAULT_PROTOCOL, choose_router
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.scenarios.schema import Fault, Scenario
from fanetd_sitl.scoring.result import Result
from fanetd_sitl.testing.connection import Connection
from fanetd_sitl.testing.node import Node

T = TypeVar("T")

POLL_EVERY_S = 0.1


class Swarm:
    def __init__(self, connection: Connection, scenario: Scenario, logs: Path) -> None:
        self.lab_id = connection.lab_id
        """For `fanetd shell --lab`."""
        self.nodes = [
            Node(connection, index, index < scenario.drones, logs)
            for index in range(scenario.nodes)
        ]
        self._connection = connection

    def __getitem__(self, index: int) -> Node:
        if not 0 <= index < len(self.nodes):
            raise IndexError(f"there is no node {index}: nodes are 0 to {len(self.nodes) - 1}")
        return self.nodes[index]

    @property
    def progress(self) -> Flying:
        """The flight's time and its scored packets so far, renewed twice a second."""
        assert self._connection.progress
        return self._connection.progress

    def path(self, source: int, sink: int) -> list[int] | None:
        """The nodes along the kernels' routes; None if they end short or loop."""
        indices = {node.address: node.index for node in self.nodes}
        path = [source]
        while path[-1] != sink:
            hop = indices.get(self[path[-1]].next_hop(self[sink].address) or "")
            if hop is None or hop in path:
                return None
            path.append(hop)
        return path

    def cut(self, node: int, peer: int | None = None, **how: float | bool) -> None:
        """Black out a node's radio, or one link. `how` is `seconds`, `loss_db` or `one_way`."""
        ends = {"node": self[node].index, "peer": peer and self[peer].index}
        self._connection.command(Cut(validate(ends | how, Fault, "cut")))

    def mend(self, node: int, peer: int | None = None) -> None:
        """End a cut, or a fault of the scenario's that has begun."""
        self._connection.command(Mend(self[node].index, peer and self[peer].index))

    def wait_until(self, condition: Callable[[], T | None], timeout: float = 30) -> T:
        """The first true value of `condition`. A daemon that cannot answer yet counts as false."""
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        while True:
            self._connection.check_flying()
            try:
                if value := condition():
                    return value
                last = repr(value)
            except UserError as error:
                last = str(error)
            if time.monotonic() > deadline:
                raise AssertionError(f"the condition was not met in {timeout:g} s; last: {last}")
            time.sleep(POLL_EVERY_S)

    def wait_for_path(self, *path: int, timeout: float = 30) -> None:
        """Wait until packets take this path, there and back."""
        __tracebackhide__ = True
        there, back = list(path), list(reversed(path))
        self.wait_until(
            lambda: self.path(path[0], path[-1]) == there and self.path(path[-1], path[0]) == back,
            timeout,
        )

    def fly_for(self, seconds: float) -> None:
        until = self.progress.time_s + seconds
        self._connection.wait_for(lambda: self.progress.time_s >= until)

    def land(self) -> Result:
        """End the flight now, or once a second of it has been scored."""
        if not self._connection.landed:
            self._connection.command(Land())
        return self.wait_for_landing()

    def wait_for_landing(self) -> Result:
        """Let the flight run to its `seconds`."""
        self._connection.wait_for(lambda: self._connection.landed)
        assert self._connection.landed
        return self._connection.landed.result


@contextmanager
def start_swarm(
    scenario: str | Path | Scenario = "chain",
    *,
    router: str = DEFAULT_PROTOCOL,
    seed: int = 1,
    seconds: float = 3600,
    config: str | dict[int, str] = "",
    pcap: Path | None = None,
    autopilot: str = "builtin",
    parameters: str = "",
    ground_station: int | None = None,
    map_port: int | None = None,
    **changes: Any,
) -> Iterator[Swarm]:
    """Yields once the flight has begun, which is before there are routes.

    `config` is TOML to add to the configuration of every daemon, or of those that it lists.
    `changes` override keys of the scenario.
    """
    loaded = load_scenario(scenario, seconds=seconds, **changes)
    with TemporaryDirectory(prefix="fanetd-") as logs, ExitStack() as afterwards:
        order = Order(
            loaded,
            choose_router(router, "lab"),
            seed,
            log_folder=logs,
            pcap=str(pcap.resolve()) if pcap else None,
            settings=_read_settings(config, loaded.nodes),
            use_all_cores=True,
            takes_commands=True,
            arducopter=choose_autopilot(autopilot, None, parameters),
            ground_station=ground_station,
            map_port=map_port,
        )
        with start_lab(order) as lab:
            connection = Connection(lab)
            connection.wait_for(lambda: connection.progress)
            swarm = Swarm(connection, loaded, Path(logs))
            for node in swarm.nodes:
                afterwards.callback(node.reap_programs)
            yield swarm


def _read_settings(config: str | dict[int, str], nodes: int) -> dict[int, dict[str, Any]]:
    texts = dict.fromkeys(range(nodes), config) if isinstance(config, str) else config
    if strangers := texts.keys() - range(nodes):
        raise UserError(f"`config` names node {strangers.pop()}, but nodes are 0 to {nodes - 1}")
    try:
        return {node: tomllib.loads(text) for node, text in texts.items()}
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"`config` is not valid TOML: {error}") from None
