"""Lets ns-3 carry a flight's packets, and books what it reports as the medium would have."""

from collections import OrderedDict
from collections.abc import Callable
from itertools import count

import numpy as np

from fanetd_sitl.ns3.program import Departure, Kind, Program
from fanetd_sitl.ns3.settings import arguments
from fanetd_sitl.scoring.scorer import Packet
from fanetd_sitl.sim.network import Network
from fanetd_sitl.trial import TICKS_PER_DRAIN, Trial
from fanetd_sitl.world.medium import Frame
from fanetd_sitl.world.world import Snapshot

REMEMBERED_S = 60  # AODV holds a packet for 30 s while it looks for a route


class Ns3Network(Network):
    def __init__(
        self, trial: Trial, router: str, hop_ended: Callable[[Frame, str, float], None]
    ) -> None:
        self._program = Program(arguments(router, trial.scenario, trial.seed))
        self._booked_until = 0.0
        self._trial = trial
        self._hop_ended = hop_ended
        self._shapes = np.array([radio.nakagami_m or 0 for radio in trial.scenario.radios])
        self._snapshot = trial.snapshot
        self._numbers = count()
        self._packets: OrderedDict[int, Packet] = OrderedDict()
        self._departures: list[Departure] = []

    def originate(self, packet: Packet, now: float) -> None:
        packet.fate, flow = "no_route", packet.flow
        if flow.source not in self._trial.batteries.empty:
            self._packets[number := next(self._numbers)] = packet
            self._departures.append((packet.sent_at, number, flow.source, flow.sink))

    def sense(self, snapshot: Snapshot, now: float) -> None:
        """ns-3 runs one tick behind, since only then are that tick's packets known."""
        past, self._snapshot = self._snapshot, snapshot
        departures, self._departures = self._departures, []
        zones = np.zeros(past.power.shape, int) if past.zones is None else past.zones
        # On a busy machine each wait is long, so there is one just before batteries are drained.
        waits = (snapshot.tick + 1) % TICKS_PER_DRAIN == 0 or now >= self._trial.scenario.seconds
        events = self._program.step(now, past.power, self._shapes[zones], departures, waits)
        if waits:
            self._booked_until = now
        # A drone that has run out still talks in ns-3, but nobody hears it.
        empty = set(self._trial.batteries.empty)
        for kind, node, peer, number, seconds in events:
            if node in empty:
                continue
            if kind >= Kind.DATA_AIR:
                self._book_airtime(kind, node, seconds)
            elif packet := self._packets.get(number):
                self._follow(packet, kind, node, peer, seconds)
        while self._packets and next(iter(self._packets.values())).sent_at < now - REMEMBERED_S:
            self._packets.popitem(last=False)

    def known_until(self, now: float) -> float:
        return self._booked_until

    def close(self) -> float:
        self._program.close()
        return self._program.cpu_s

    def _book_airtime(self, kind: int, node: int, seconds: float) -> None:
        medium = self._trial.medium
        medium.stations[node].transmit_s += seconds
        medium.data_transmissions += kind == Kind.DATA_AIR
        if kind == Kind.CONTROL_AIR:
            medium.control_airtime += seconds

    def _follow(self, packet: Packet, kind: int, node: int, peer: int, now: float) -> None:
        if kind == Kind.QUEUED:
            packet.fate = "queue"
        elif kind == Kind.ARRIVED:
            packet.path.append(node)
            if node == packet.flow.sink:
                packet.latency = now - packet.sent_at
            else:
                packet.fate = "no_route"
                self._trial.relays.add(node)
        else:
            arrived = kind == Kind.ACKNOWLEDGED or packet.path[-1] != node
            frame = Frame(node, peer, 0, packet, False, attempts=1, arrived=arrived)
            self._trial.medium.count_hop(frame)
            self._hop_ended(frame, "acknowledged" if kind == Kind.ACKNOWLEDGED else "link", now)
