"""What a scenario file may say. Every default is that of `rural`; see docs/scenarios.md."""

from typing import Annotated, Final, Literal

from msgspec import Meta, Struct, field, structs

from fanetd.core.services.courier.settings import LARGEST_PAYLOAD, LONGEST_LIFETIME_S
from fanetd.core.settings import Routing
from fanetd.core.wire.addresses import MAX_NODES
from fanetd_sitl.addressing import INTERFACE

VERSION: Final = 1
MAX_SECONDS = 7 * 86_400
MAX_PACKETS_PER_S = 100_000
MISSION_ACCELERATION = 2.5

Metres = Annotated[float, Meta(ge=-1e6, le=1e6)]
Length = Annotated[float, Meta(gt=0, le=1e6)]
Point = tuple[Metres, Metres, Metres]
Seconds = Annotated[float, Meta(ge=0, le=MAX_SECONDS)]
Period = Annotated[float, Meta(ge=0.1, le=MAX_SECONDS)]
Share = Annotated[float, Meta(ge=0, le=1)]
Decibels = Annotated[float, Meta(ge=0, le=300)]
PathLoss = Literal["log-distance", "two-ray"]
Exponent = Annotated[float, Meta(ge=1, le=8)]
NakagamiShape = Annotated[float, Meta(ge=0.5, le=100)]
NodeIndex = Annotated[int, Meta(ge=0)]


class Table(Struct, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    pass


class Flown(Table, tag_field="kind"):
    speed: Annotated[float, Meta(gt=0, le=300)] = 13.9
    acceleration: Annotated[float, Meta(gt=0, le=100)] = 5.0


class Waypoints(Flown, tag="waypoints"):
    pass


class GaussMarkov(Flown, tag="gauss-markov"):
    memory_s: Period = 10.0


class Groups(Flown, tag="groups"):
    groups: Annotated[int, Meta(ge=1)] = 3
    radius_m: Length = 80.0
    path: Literal["waypoints", "gauss-markov", "shuttle"] = "waypoints"
    speed_spread: Annotated[float, Meta(ge=0, le=0.9)] = 0.0
    radius_spread: Annotated[float, Meta(ge=0, le=0.9)] = 0.0


class Survey(Flown, tag="survey"):
    lane_spacing_m: Annotated[float, Meta(ge=1, le=1e6)] = 30.0


class Orbits(Flown, tag="orbits"):
    radius_m: Length = 100.0


class Curves(Flown, tag="curves"):
    pass


class Fixed(Table, tag_field="kind", tag="fixed"):
    positions: list[Point]


class Trace(Table, tag_field="kind", tag="trace"):
    """Flights from a file. Drones beyond those in it fly copies, each shifted once more."""

    file: str
    offset_m: Point = (0.0, 0.0, 0.0)
    delay_s: Seconds = 0.0
    speed: Annotated[float, Meta(ge=0.1, le=300)] | None = None
    acceleration: Annotated[float, Meta(ge=0.1, le=100)] = MISSION_ACCELERATION


Motion = Waypoints | GaussMarkov | Groups | Survey | Orbits | Curves | Fixed | Trace


class Plane(Table):
    """A layer of the swarm. Each of its drones draws a speed between the two given."""

    share: Annotated[float, Meta(gt=0, le=1e6)]
    height_m: tuple[Metres, Metres]
    speed: tuple[Annotated[float, Meta(ge=0, le=300)], Annotated[float, Meta(gt=0, le=300)]]
    range_m: Annotated[float, Meta(ge=1, le=1e6)] | None = None


class Radio(Table):
    power_dbm: Annotated[float, Meta(ge=-50, le=60)] = 20.0
    sensitivity_dbm: Annotated[float, Meta(ge=-140, le=-20)] = -85.0
    path_loss: PathLoss = "log-distance"
    loss_at_1m_db: Decibels = 40.05
    exponent: Exponent = 2.75
    nakagami_m: NakagamiShape | None = None
    shadowing_db: Annotated[float, Meta(ge=0, le=30)] = 0.0
    shadowing_distance_m: Length = 50.0
    weak_share: Share = 0.0
    weak_db: Decibels = 4.0
    unicast_penalty_db: Decibels = 0.0
    large_frame_penalty_db: Decibels = 0.0
    unicast_mbps: Annotated[float, Meta(ge=0.1, le=1000)] = 12.0
    broadcast_mbps: Annotated[float, Meta(ge=0.1, le=1000)] = 6.0
    attempts: Annotated[int, Meta(ge=1, le=16)] = 7
    queue_packets: Annotated[int, Meta(ge=1, le=10_000)] = 500
    queue_life_s: Period = 0.5
    station_counters: bool = False


class Zone(Table):
    """A part of the map with another channel. A link belongs to the zone of its midpoint."""

    east_m: tuple[Metres, Metres] = (-1e6, 1e6)
    north_m: tuple[Metres, Metres] = (-1e6, 1e6)
    path_loss: PathLoss | None = None
    loss_at_1m_db: Decibels | None = None
    exponent: Exponent | None = None
    nakagami_m: NakagamiShape | None = None

    def __post_init__(self) -> None:
        if self.east_m[0] >= self.east_m[1] or self.north_m[0] >= self.north_m[1]:
            raise ValueError("`east_m` and `north_m` must each go from less to more")

    def laid_over(self, radio: Radio) -> Radio:
        given = {key: getattr(self, key, None) for key in Radio.__struct_fields__}
        return structs.replace(radio, **{k: v for k, v in given.items() if v is not None})


class Buildings(Table):
    count: Annotated[int, Meta(ge=0, le=500)] = 0
    width_m: Length = 60.0
    height_m: tuple[Length, Length] = (80.0, 220.0)
    loss_db: Decibels = 20.0


class Blackouts(Table):
    per_minute: Annotated[float, Meta(ge=0, le=600)] = 0.0
    seconds: Period = 15.0


class Fault(Table):
    """Extra loss on a node's links, or on the one to `peer`; by default, total."""

    node: NodeIndex
    peer: NodeIndex | None = None
    at_s: Seconds = 0.0
    seconds: Period = MAX_SECONDS
    loss_db: Decibels = 300.0
    one_way: bool = False


class Gps(Table):
    noise_m: Annotated[float, Meta(ge=0, le=100)] = 1.0
    missing_share: Share = 0.0
    offset_share: Share = 0.0
    offset_m: Length = 50.0


class Traffic(Table):
    packets_per_s: Annotated[float, Meta(ge=0.01, le=MAX_PACKETS_PER_S)] = 10.0
    packet_bytes: Annotated[int, Meta(ge=16, le=1472)] = 200
    flows: list[tuple[NodeIndex, NodeIndex]] | Literal["random", "to-ground"] = "random"
    per_packet: bool = True
    carried_for_s: Annotated[float, Meta(ge=0, le=LONGEST_LIFETIME_S)] = 0.0


class Energy(Table):
    battery_wh: Annotated[float, Meta(gt=0, le=1e6)] = 100.0
    hover_w: Annotated[float, Meta(ge=0, le=1e6)] = 170.0
    transmit_w: Annotated[float, Meta(ge=0, le=1000)] = 1.5
    listen_w: Annotated[float, Meta(ge=0, le=1000)] = 0.8
    duty_w: Annotated[float, Meta(ge=0, le=1000)] = 0.0
    send_j: Annotated[float, Meta(ge=0, le=1000)] = 0.0
    send_j_per_m2: Annotated[float, Meta(ge=0, le=1)] = 0.0
    receive_j: Annotated[float, Meta(ge=0, le=1000)] = 0.0
    charge: tuple[Share, Share] = (1.0, 1.0)
    runs_out: bool = False
    lifetime_share: Share = 0.0


class Scenario(Table):
    version: Literal[1] = VERSION
    name: str = "scenario"
    description: str = ""
    drones: Annotated[int, Meta(ge=1, le=MAX_NODES)] = 10
    ground: list[Point] = field(default_factory=list)
    seconds: Annotated[float, Meta(ge=1, le=MAX_SECONDS)] = 180.0
    warm_up_s: Seconds = 30.0
    area_m: tuple[Length, Length, Length] = (500.0, 500.0, 250.0)
    origin: tuple[
        Annotated[float, Meta(ge=-89, le=89)], Annotated[float, Meta(ge=-180, le=180)], Metres
    ] = (-35.363, 149.165, 584.0)
    motion: Motion = field(default_factory=Waypoints)
    planes: Annotated[list[Plane], Meta(max_length=16)] = field(default_factory=list)
    radio: Radio = field(default_factory=Radio)
    zones: Annotated[list[Zone], Meta(max_length=16)] = field(default_factory=list)
    buildings: Buildings = field(default_factory=Buildings)
    blackouts: Blackouts = field(default_factory=Blackouts)
    faults: list[Fault] = field(default_factory=list)
    gps: Gps = field(default_factory=Gps)
    traffic: Traffic = field(default_factory=Traffic)
    energy: Energy = field(default_factory=Energy)
    routing: Routing = Routing()

    @property
    def nodes(self) -> int:
        """Drones come first, then ground nodes."""
        return self.drones + len(self.ground)

    @property
    def radios(self) -> list[Radio]:
        """Outside any zone, and then in each."""
        return [self.radio, *(zone.laid_over(self.radio) for zone in self.zones)]

    @property
    def scored_from_s(self) -> float:
        """A short flight gives half its length to the warm-up at most."""
        return min(self.warm_up_s, self.seconds / 2)

    @property
    def carried_for_s(self) -> float:
        """A packet's lifetime, or 0. A short flight gives it 2/3 of its scored part at most."""
        if not self.traffic.carried_for_s:
            return 0.0
        return max(
            1.0, min(self.traffic.carried_for_s, (self.seconds - self.scored_from_s) * 2 / 3)
        )

    def __post_init__(self) -> None:
        if not 2 <= self.nodes <= MAX_NODES:
            raise ValueError(f"`drones` and `ground` must make 2 to {MAX_NODES} nodes")
        if isinstance(self.motion, Fixed) and len(self.motion.positions) != self.drones:
            found = len(self.motion.positions)
            raise ValueError(f"`motion.positions` has {found} places for {self.drones} drones")
        if self.planes and not isinstance(self.motion, Waypoints):
            raise ValueError('`planes` needs `motion.kind = "waypoints"`')
        if any(plane.range_m for plane in self.planes) and self.radio.path_loss != "log-distance":
            raise ValueError('`planes.range_m` needs `radio.path_loss = "log-distance"`')
        if self.routing.ring and not self.ground:
            raise ValueError("`routing.ring` needs a node in `ground`, where the ring is planned")
        if self.routing.ring and self.routing.ring.interface in (INTERFACE, "lo"):
            raise ValueError('`routing.ring.interface` needs a name of its own, such as "ring0"')
        flows = self.traffic.flows
        if flows == "to-ground" and not self.ground:
            raise ValueError('`traffic.flows = "to-ground"` needs a node in `ground`')
        if self.traffic.carried_for_s and flows != "to-ground":
            raise ValueError('`traffic.carried_for_s` needs `traffic.flows = "to-ground"`')
        if self.traffic.carried_for_s and self.traffic.packet_bytes > LARGEST_PAYLOAD:
            raise ValueError(f"carried `traffic.packet_bytes` must be at most {LARGEST_PAYLOAD}")
        count = len(flows) if isinstance(flows, list) else self.drones
        if count * self.traffic.packets_per_s > MAX_PACKETS_PER_S:
            raise ValueError(f"`traffic` exceeds {MAX_PACKETS_PER_S:,} packets a second in all")
        for flow in flows if isinstance(flows, list) else []:
            self._check_pair("traffic.flows", *flow)
        for fault in self.faults:
            self._check_pair("faults", fault.node, fault.peer)

    def _check_pair(self, key: str, first: int, second: int | None) -> None:
        if (largest := max(first, second or 0)) >= self.nodes:
            raise ValueError(f"`{key}` names node {largest}, but nodes are 0 to {self.nodes - 1}")
        if first == second:
            raise ValueError(f"`{key}` pairs node {first} with itself")
