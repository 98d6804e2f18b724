"""The second radio: narrow beams, which carry a frame only if both ends point well enough.

The antennas obey the routers, and the link is judged from where the drones truly are.
"""

from dataclasses import dataclass
from math import acos, cos, degrees, hypot, inf, radians, sin
from typing import Any

import numpy as np
from msgspec import structs

from fanetd.core.motion.state import Vector, dot
from fanetd.core.ring.settings import ChannelSettings
from fanetd.topology.channel import Channel, pointing_loss_db
from fanetd_sitl.world.channel import Array
from fanetd_sitl.world.motion import TICK_S
from fanetd_sitl.world.world import Snapshot, World

STEERING_S = 0.1
UNATTENDED_AFTER_S = 0.5


@dataclass(slots=True)
class _Antenna:
    gain_dbi: float
    peer: str | None = None
    direction: Vector = (0.0, 0.0, 1.0)
    ready_at: float = inf
    aimed_at: float = -inf

    def aim(self, aim: dict[str, Any] | None, now: float) -> None:
        if aim and aim["azimuth_deg"] is not None:
            if aim["peer"] != self.peer:
                self.peer, self.ready_at = aim["peer"], now + STEERING_S
            azimuth, elevation = radians(aim["azimuth_deg"]), radians(aim["elevation_deg"])
            level = cos(elevation)
            self.direction = level * sin(azimuth), level * cos(azimuth), sin(elevation)
            self.aimed_at = now

    def loss_db(self, towards: Vector, now: float) -> float:
        if not self.ready_at <= now < self.aimed_at + UNATTENDED_AFTER_S:
            return inf
        alignment = dot(self.direction, towards) / max(hypot(*towards), 1e-9)
        off_axis = degrees(acos(max(-1.0, min(1.0, alignment))))
        return float(pointing_loss_db(self.gain_dbi, np.array(off_axis)))


class Beams:
    def __init__(self, world: World, settings: ChannelSettings) -> None:
        self._world, self._channel = world, Channel(**structs.asdict(settings))
        nodes = range(world.scenario.nodes)
        self._transmitters = [_Antenna(settings.transmit_gain_dbi) for _ in nodes]
        self._receivers = [_Antenna(settings.receive_gain_dbi) for _ in nodes]

    def follow(self, snapshot: Snapshot, switched_off: list[int]) -> None:
        self._states, self._time = snapshot.states, snapshot.tick * TICK_S
        self._blocked_db = self._world.channel.obstruction_db(snapshot.tick, self._states[:, :3])
        self._blocked_db[switched_off] = self._blocked_db[:, switched_off] = inf

    def point(self, node: int, pointing: dict[str, Any], now: float) -> None:
        """`pointing` is what a router gives its antenna driver."""
        self._transmitters[node].aim(pointing["transmit"], now)
        self._receivers[node].aim(pointing["receive"], now)

    def carries(self, sender: int, receiver: int, now: float) -> bool:
        apart: Array = self._states[receiver] - self._states[sender]
        x, y, z = (apart[:3] + apart[3:6] * (now - self._time)).tolist()
        loss = self._transmitters[sender].loss_db((x, y, z), now)
        loss += self._receivers[receiver].loss_db((-x, -y, -z), now)
        loss += self._blocked_db[sender, receiver]
        return bool(
            self._channel.sinr_db(np.array(hypot(x, y, z)), loss) >= self._channel.threshold_db
        )
