"""A routing core on every node, with stand-ins for all that the daemon has round it."""

from fanetd.core.motion.tracker import Tracker
from fanetd.core.protocols.base import Role
from fanetd_sitl.routers import Router
from fanetd_sitl.scoring.labels import Labels
from fanetd_sitl.scoring.scorer import Packet
from fanetd_sitl.sim.carried import CarriedTraffic
from fanetd_sitl.sim.control import GroundControl
from fanetd_sitl.sim.hosts import NO_ROUTE, Host
from fanetd_sitl.sim.navigation import Navigation
from fanetd_sitl.sim.network import Forward, Network
from fanetd_sitl.sim.second_radio import RingTraffic
from fanetd_sitl.trial import Trial
from fanetd_sitl.world.world import Snapshot

TICKS_PER_COUNTER_POLL = 2


class FanetdNetwork(Network):
    def __init__(
        self, trial: Trial, router: Router, next_hops: list[list[int]], forward: Forward
    ) -> None:
        scenario = trial.scenario
        self._trial, self._next_hops, self._forward = trial, next_hops, forward
        trackers = [Tracker() for _ in next_hops]
        self.hosts = [
            Host(trial, index, router, trackers[index], routes)
            for index, routes in enumerate(next_hops)
        ]
        self.ring = RingTraffic(trial, trial.beams, self.hosts, forward) if trial.beams else None
        ground = self.hosts[scenario.drones :]
        self.control = GroundControl(trial, router, ground[0]) if ground else None
        self._bypass: CarriedTraffic | RingTraffic | None = self.ring
        """What takes new packets before the mesh's routes do."""
        if scenario.carried_for_s:
            labels = Labels(scenario.traffic.packet_bytes, trial.scorer.settle_after_s)
            self._bypass = CarriedTraffic(self.hosts, scenario.drones, labels)
        self.on_drained([], 0.0)
        self._navigation = Navigation(trial.world, trackers)

    def originate(self, packet: Packet, now: float) -> None:
        if self._bypass:
            self._bypass.send(packet, now)
        else:
            self._forward(packet, packet.flow.source, now)

    def sense(self, snapshot: Snapshot, now: float) -> None:
        trial = self._trial
        self._navigation.report(snapshot, now)
        if trial.scenario.radio.station_counters and snapshot.tick % TICKS_PER_COUNTER_POLL == 0:
            for index, host in enumerate(self.hosts):
                if host.is_running:
                    host.node.on_counters(trial.station_counters(index), now)
                    host.act(now)

    def on_drained(self, emptied: list[int], now: float) -> None:
        for host, level in zip(self.hosts, self._trial.batteries.levels, strict=False):
            host.node.on_battery(level, now)
        for host, station in zip(self.hosts, self._trial.medium.stations, strict=True):
            host.node.vitals.count_sent(station.packets_offered, station.bytes_offered, now)
        for drone in emptied:
            self.hosts[drone].halt(now)
            self._next_hops[drone][:] = [NO_ROUTE] * len(self.hosts)

    def roles(self) -> list[Role | None]:
        return [host.node.protocol.role if host.is_running else None for host in self.hosts]
