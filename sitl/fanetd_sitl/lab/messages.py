"""What passes between whoever starts a lab and the process inside the namespaces."""

from typing import Any

from msgspec import Struct

from fanetd_sitl.autopilots.ardupilot.program import ArduCopter
from fanetd_sitl.routers import Router
from fanetd_sitl.scenarios.schema import Fault, Scenario
from fanetd_sitl.scoring.replay import Recording
from fanetd_sitl.scoring.result import Result


class Order(Struct, frozen=True):
    scenario: Scenario
    router: Router
    seed: int = 1
    record: bool = False
    log_folder: str | None = None
    pcap: str | None = None
    settings: dict[int, dict[str, Any]] = {}
    """Per node, keys to add to its daemon's configuration."""
    use_all_cores: bool = False
    """Starts sooner, but may make other labs on the machine late."""
    takes_commands: bool = False
    arducopter: ArduCopter | None = None
    """Without it, the built-in autopilot flies."""
    ground_station: int | None = None
    """A UDP port on the host's loopback."""
    map_port: int | None = None
    """A TCP port on the host's loopback, for the ground station's page."""


class Cut(Struct, tag=True):
    fault: Fault


class Mend(Struct, tag=True):
    node: int
    peer: int | None


class StopRouter(Struct, tag=True):
    node: int
    signal: int


class StartRouter(Struct, tag=True):
    node: int


class SetGps(Struct, tag=True):
    drone: int
    working: bool


class RebootAutopilot(Struct, tag=True):
    drone: int


class Land(Struct, tag=True):
    pass


class Starting(Struct, tag=True):
    doing: str
    done: int
    total: int


class Flying(Struct, tag=True):
    time_s: float
    generated: int
    delivered: int
    deliverable: float


class Obeyed(Struct, tag=True):
    """The answer to a command, once it is in force."""


class Landed(Struct, tag=True):
    result: Result
    recording: Recording | None


class Failed(Struct, tag=True):
    reason: str


Command = Cut | Mend | StopRouter | StartRouter | SetGps | RebootAutopilot | Land
Progress = Starting | Flying
Message = Progress | Obeyed | Landed | Failed
