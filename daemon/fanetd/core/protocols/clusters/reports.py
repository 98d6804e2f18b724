"""What drones and the controller that learns their weights tell each other."""

import struct

from msgspec import Struct

from fanetd.core.motion.state import Forecast, unpack_forecast
from fanetd.core.protocols.clusters.measures import Factors
from fanetd.core.wire.sections import BadFrame

EPOCHS = 1 << 16
WEIGHT_STEPS = 20
_STEPS = 0xFFFF
_WEIGHTS = struct.Struct("!H5B")
_REPORT = struct.Struct("!H6HIBH")


class Report(Struct, frozen=True, gc=False):
    epoch: int
    factors: Factors
    leader_similarity: float
    """To its own leader's velocity, 0 to 1."""
    leader: int | None
    role_changes: int
    """In this epoch."""
    reach_m: float | None
    motion: Forecast | None

    def pack(self, now: float) -> bytes:
        shares = [round(each * _STEPS) for each in (*self.factors, self.leader_similarity)]
        counts = min(255, self.role_changes), min(_STEPS, round(self.reach_m or 0))
        motion = self.motion.pack(now) if self.motion else b""
        return _REPORT.pack(self.epoch, *shares, self.leader or 0, *counts) + motion


def unpack_report(packed: bytes, now: float) -> Report:
    if len(packed) < _REPORT.size:
        raise BadFrame("malformed")
    epoch, *steps, leader, role_changes, reach = _REPORT.unpack_from(packed)
    *factors, similarity = [each / _STEPS for each in steps]
    motion = unpack_forecast(rest, now) if (rest := packed[_REPORT.size :]) else None
    leader, reach = leader or None, reach or None
    return Report(epoch, Factors(*factors), similarity, leader, role_changes, reach, motion)


def pack_weights(epoch: int, weights: Factors) -> bytes:
    return _WEIGHTS.pack(epoch, *[round(each * WEIGHT_STEPS) for each in weights])


def unpack_weights(packed: bytes) -> tuple[int, Factors]:
    if len(packed) != _WEIGHTS.size:
        raise BadFrame("malformed")
    epoch, *steps = _WEIGHTS.unpack(packed)
    if sum(steps) != WEIGHT_STEPS:
        raise BadFrame("malformed")
    return epoch, Factors(*[each / WEIGHT_STEPS for each in steps])
