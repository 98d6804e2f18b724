"""What the simulator and the lab have in common: a world, its medium, traffic and scores."""

from abc import ABC, abstractmethod
from collections import Counter

from fanetd.core.links.counters import StationCounters
from fanetd.core.protocols.base import Role
from fanetd_sitl.addressing import link_address
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.scoring.replay import Replay
from fanetd_sitl.scoring.result import Engine, Result, avoidable_loss
from fanetd_sitl.scoring.scorer import LATE_S, SETTLING_S, Flow, Packet, Scorer
from fanetd_sitl.world.agenda import Agenda
from fanetd_sitl.world.batteries import Batteries
from fanetd_sitl.world.beams import Beams
from fanetd_sitl.world.medium import Frame, Medium
from fanetd_sitl.world.motion import TICK_S, Flight
from fanetd_sitl.world.seeds import scalar_stream
from fanetd_sitl.world.world import Snapshot, World

TICKS_PER_DRAIN = round(1 / TICK_S)


class Trial(ABC):
    """One flight. A subclass supplies the nodes' network stacks."""

    def __init__(
        self, scenario: Scenario, seed: int, record: bool, live: list[Flight] | None = None
    ) -> None:
        self.scenario = scenario
        self.seed = seed
        self.world = World(scenario, seed, live)
        self.agenda = Agenda()
        self.medium = Medium(scenario, seed, self.agenda, self._deliver, self._hop_ended)
        self.flows = [Flow(index, *ends) for index, ends in enumerate(self.world.flows)]
        self._replay = Replay(self.world) if record else None
        self.recording = self._replay.recording if self._replay else None
        self.seconds = scenario.seconds
        """The scenario's, unless the flight is cut short."""
        self._period = 1 / scenario.traffic.packets_per_s
        self.scorer = Scorer(
            scenario.scored_from_s, self._period, scenario.carried_for_s, scenario.nodes
        )
        self._carried_for_s = scenario.carried_for_s
        self._snapshots = self.world.snapshots()
        self._meters: list[tuple[float, int, int, int, float, float]] = []
        self.batteries = Batteries(scenario, seed)
        ring = scenario.routing.ring
        self.beams = Beams(self.world, ring.channel) if ring and ring.interface else None
        self.relays: set[int] = set()
        """The nodes that have passed on another's packet since the batteries were last drained."""
        self._last_roles: list[Role | None] = [None] * scenario.nodes
        self._role_changes: int | None = None
        self._delivered_in_lifetime: int | None = None

        self.snapshot = next(self._snapshots)
        self.medium.set_power(self.snapshot.power, self.snapshot.zones)
        self.agenda.at(0.0, self._tick, 0)
        self.agenda.at(scenario.scored_from_s, self._read_meters, None)
        self.agenda.at(scenario.seconds, self._read_meters, None)
        phases = scalar_stream(seed, "traffic")
        for flow in self.flows:
            self.agenda.at(phases.uniform(0, self._period), self._generate, flow)

    @property
    def end(self) -> float:
        """When the last packet has been scored."""
        return self.seconds + LATE_S + SETTLING_S + TICK_S

    def cut_short(self, seconds: float) -> None:
        """Unlike a flight that was planned this short, it keeps its whole warm-up."""
        self.seconds = seconds
        self.agenda.at(seconds, self._read_meters, None)

    @abstractmethod
    def _originate(self, packet: Packet, now: float) -> None:
        """Hand a new test packet to its source's network stack."""

    @abstractmethod
    def _deliver(self, receiver: int, frame: Frame, now: float) -> None:
        """Hand a frame from the radio to a node's network stack."""

    @abstractmethod
    def _finished(self, frame: Frame, fate: str, now: float) -> None:
        """Note what became of a unicast."""

    @abstractmethod
    def _sense(self, snapshot: Snapshot, now: float) -> None:
        """Let the nodes' sensors see a new tick."""

    def _roles(self) -> list[Role | None]:
        """Each node's, where they can be seen."""
        return []

    def _known_until(self, now: float) -> float:
        """The time up to which every packet's progress has been noted."""
        return now

    def _on_drained(self, emptied: list[int], now: float) -> None:
        """The batteries have new levels, and these drones have just run out."""
        return

    def _hop_ended(self, frame: Frame, fate: str, now: float) -> None:
        if self.scenario.energy.send_j_per_m2 and frame.attempts and not frame.is_control:
            sender, receiver = self.snapshot.states[[frame.sender, frame.receiver], :3]
            self.batteries.sent_m2[frame.sender] += ((sender - receiver) ** 2).sum()
        self._finished(frame, fate, now)

    def _tick(self, tick: int, now: float) -> None:
        if tick:
            self.snapshot = next(self._snapshots)
            if tick % TICKS_PER_DRAIN == 0:
                self._drain_batteries(now)
            if self.batteries.empty:
                self.world.silence(self.snapshot, self.batteries.empty)
            self.medium.set_power(self.snapshot.power, self.snapshot.zones)
        if self.beams:
            self.beams.follow(self.snapshot, self.batteries.empty)
        self._sense(self.snapshot, now)
        self.scorer.settle(known := self._known_until(now))
        if self.scorer.reach:
            self.scorer.reach.spread(self.snapshot.delivery, now + TICK_S)
        if self._replay:
            self._replay.observe(self.snapshot)
            self._replay.catch_up(known - self.scorer.settle_after_s, self.scorer, self.flows)
        self.agenda.at((tick + 1) * TICK_S, self._tick, tick + 1)

    def _drain_batteries(self, now: float) -> None:
        on_duty, self.relays = self.relays, set()
        for node, role in enumerate(self._roles()):
            if role:
                if role != "member":
                    on_duty.add(node)
                has_changed = self._last_roles[node] not in (None, role)
                is_scored = now >= self.scenario.scored_from_s
                self._role_changes = (self._role_changes or 0) + (has_changed and is_scored)
                self._last_roles[node] = role
        flight_j, stations = self.snapshot.flight_energy_j, self.medium.stations
        self._on_drained(self.batteries.drain(flight_j, stations, on_duty, now), now)
        if self.batteries.lifetime_s and self._delivered_in_lifetime is None:
            self._delivered_in_lifetime = self.scorer.delivered_so_far

    def _generate(self, flow: Flow, now: float) -> None:
        if now < self.seconds - self._carried_for_s:
            packet = Packet(flow, now, self.snapshot.bounds[flow.index], [flow.source])
            self.scorer.in_flight.append(packet)
            self._originate(packet, now)
            self.agenda.at(now + self._period, self._generate, flow)

    def _read_meters(self, _: None, now: float) -> None:
        medium = self.medium
        self._meters.append(
            (
                medium.control_airtime,
                medium.data_transmissions,
                sum(station.data_sent for station in medium.stations),
                medium.broken_hops,
                float(self.batteries.radio_j(medium.stations, now).sum()),
                float(self.snapshot.flight_energy_j.sum()),
            )
        )

    def station_counters(self, node: int) -> list[StationCounters]:
        station = self.medium.stations[node]
        queued = Counter(frame.receiver for frame in station.queue)
        return [
            StationCounters(
                link_address(at), each.signal_dbm, each.sent, each.failed, each.retries, queued[at]
            )
            for at, each in station.peers.items()
        ]

    def _result(self, engine: Engine, router: str) -> Result:
        scenario, scorer, total = self.scenario, self.scorer, self.scorer.total
        control_s, transmissions, hops, broken_hops, radio_j, flight_j = (
            last - first for first, last in zip(*self._meters, strict=True)
        )
        node_seconds = scenario.nodes * (self.seconds - scenario.scored_from_s)
        role_changes = self._role_changes
        if self._replay and self._carried_for_s:
            self._replay.finish(scorer, self.flows)
        return Result(
            engine=engine,
            scenario=scenario.name,
            router=router,
            seed=self.seed,
            seconds=self.seconds,
            nodes=scenario.nodes,
            pdr=total.delivered / max(1, total.generated),
            bound=total.deliverable / max(1, total.generated),
            avoidable_loss=avoidable_loss(total.delivered, total.deliverable),
            longest_outage_s=round(scorer.longest_outage_s, 3),
            control_air_ms_per_s=1000 * control_s / node_seconds,
            generated=total.generated,
            delivered=total.delivered,
            deliverable=total.deliverable,
            lost_to={cause: round(lost, 1) for cause, lost in sorted(scorer.lost_to.items())},
            latency_median_ms=scorer.latency_ms(0.5),
            latency_p95_ms=scorer.latency_ms(0.95),
            latency_mean_ms=1000 * scorer.latency_s / total.delivered if total.delivered else None,
            looped_packets=scorer.looped,
            route_changes=scorer.route_changes,
            mean_hops=scorer.hops / total.delivered if total.delivered else None,
            transmissions_per_delivery=transmissions / total.delivered if total.delivered else None,
            flight_energy_j=flight_j,
            radio_energy_j=radio_j,
            link_breakage=broken_hops / max(1, hops),
            ring_share=scorer.by_ring / max(1, total.delivered) if self.beams else None,
            role_changes_per_node=role_changes and role_changes / scenario.nodes,
            lifetime_s=self.batteries.lifetime_s,
            delivered_in_lifetime=self._delivered_in_lifetime,
        )
