"""What a flight scored. docs/scores.md defines each figure."""

from typing import Final, Literal

from msgspec import Struct

VERSION: Final = 1
LOSS_FLOOR = 0.001
Engine = Literal["sim", "lab"]


class DaemonCosts(Struct, frozen=True):
    """Means over the lab's routing processes; CPU is for the scored part of the flight."""

    cpu_percent: float
    memory_mb: float
    first_frame_s: float


class Result(Struct, kw_only=True):
    version: Literal[1] = VERSION
    engine: Engine
    scenario: str
    router: str
    seed: int
    seconds: float
    nodes: int

    pdr: float
    bound: float
    avoidable_loss: float
    longest_outage_s: float
    control_air_ms_per_s: float

    generated: int
    delivered: int
    deliverable: float
    lost_to: dict[str, float]
    latency_median_ms: float | None
    latency_p95_ms: float | None
    looped_packets: int
    route_changes: int
    mean_hops: float | None
    transmissions_per_delivery: float | None
    flight_energy_j: float
    radio_energy_j: float
    latency_mean_ms: float | None = None
    link_breakage: float = 0.0
    ring_share: float | None = None
    role_changes_per_node: float | None = None
    lifetime_s: float | None = None
    delivered_in_lifetime: int | None = None

    cpu_s: float = 0.0
    autopilot: str | None = None
    kept_real_time: bool | None = None
    late_share: float | None = None
    daemon: DaemonCosts | None = None
    warnings: list[str] = []
    report: str | None = None


def avoidable_loss(delivered: float, deliverable: float) -> float:
    return 1 - delivered / deliverable if deliverable else 0.0
