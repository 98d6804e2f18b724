"""What passes between the `fanetd lab` command and the process inside the namespaces."""

from msgspec import Struct

from fanetd_sitl.routers import Router
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.scoring.replay import Recording
from fanetd_sitl.scoring.result import Result


class Order(Struct, frozen=True):
    scenario: Scenario
    router: Router
    seed: int = 1
    record: bool = False
    log_folder: str | None = None


class Starting(Struct, tag=True):
    doing: str
    done: int
    total: int


class Flying(Struct, tag=True):
    time_s: float
    generated: int
    delivered: int
    deliverable: float


class Landed(Struct, tag=True):
    result: Result
    recording: Recording | None


class Failed(Struct, tag=True):
    reason: str


Progress = Starting | Flying
Message = Progress | Landed | Failed
