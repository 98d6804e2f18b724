"""What a drone reports to the controllers, and what they assign to it."""

import struct

from msgspec import Struct

from fanetd.core.motion.state import Forecast, unpack_forecast
from fanetd.core.protocols.vertical.planner import Duty
from fanetd.core.protocols.vertical.settings import PLANES
from fanetd.core.protocols.vertical.survey import LONGEST_EXPIRY_S
from fanetd.core.wire.addresses import pack_addresses, unpack_addresses
from fanetd.core.wire.sections import BadFrame

TOPIC = 2
EPOCHS = 1 << 16

_REPORT = struct.Struct("!HBBBHBB")  # epoch, plane, energy, queue, cm/s, motion's size, neighbours
_ASSIGNMENT = struct.Struct("!HBBIB")  # epoch, age in centiseconds, duty, head, nodes
_SHARE_STEPS = 255
_EXPIRY_STEPS_PER_S = 4
NONE = 255


class Report(Struct, frozen=True):
    time: float
    epoch: int
    """Of the last assignment that the node had."""
    plane: int
    energy: float
    queue: float
    speed: float
    motion: Forecast | None
    neighbours: dict[int, tuple[float, float | None]]
    """By address: the link's chance of success, and the seconds until it expires, if known."""

    def pack(self) -> bytes:
        motion = self.motion.pack(self.time) if self.motion else b""
        shares = round(self.energy * _SHARE_STEPS), round(self.queue * _SHARE_STEPS)
        speed, addresses = min(0xFFFF, round(self.speed * 100)), tuple(sorted(self.neighbours))
        links = bytearray()
        for success, expiry in map(self.neighbours.__getitem__, addresses):
            steps = NONE if expiry is None else min(expiry, LONGEST_EXPIRY_S) * _EXPIRY_STEPS_PER_S
            links += bytes([round(success * _SHARE_STEPS), int(steps)])
        header = _REPORT.pack(self.epoch, self.plane, *shares, speed, len(motion), len(addresses))
        return header + motion + links + pack_addresses(addresses)


def unpack_report(packed: bytes, now: float) -> Report:
    if len(packed) < _REPORT.size:
        raise BadFrame("malformed")
    epoch, plane, energy, queue, speed, motion_bytes, count = _REPORT.unpack_from(packed)
    links_at = _REPORT.size + motion_bytes
    links = packed[links_at : links_at + 2 * count]
    addresses = unpack_addresses(packed[links_at + 2 * count :])
    if plane >= len(PLANES) or len(addresses) != count or len(packed) < links_at:
        raise BadFrame("malformed")
    motion = unpack_forecast(packed[_REPORT.size : links_at], now) if motion_bytes else None
    neighbours = {
        address: (success / _SHARE_STEPS, None if steps == NONE else steps / _EXPIRY_STEPS_PER_S)
        for address, success, steps in zip(addresses, links[::2], links[1::2], strict=True)
    }
    shares = energy / _SHARE_STEPS, queue / _SHARE_STEPS
    return Report(now, epoch, plane, *shares, speed / 100, motion, neighbours)


class Assignment(Struct, frozen=True):
    epoch: int
    age: float
    """The seconds from the plan to the sending of this."""
    duty: Duty
    head: int
    roster: tuple[int, ...]
    """The address of every node in the plan, ascending."""
    next_hops: bytes
    """For each of them, the next hop's place in the roster, or `NONE`."""

    def pack(self) -> bytes:
        age = min(255, round(self.age * 100))
        header = _ASSIGNMENT.pack(self.epoch, age, self.duty, self.head, len(self.roster))
        return header + self.next_hops + pack_addresses(self.roster)

    def routes(self) -> dict[int, int]:
        hops = zip(self.roster, self.next_hops, strict=True)
        return {destination: self.roster[hop] for destination, hop in hops if hop != NONE}


def unpack_assignment(packed: bytes) -> Assignment:
    if len(packed) < _ASSIGNMENT.size:
        raise BadFrame("malformed")
    epoch, age, duty, head, count = _ASSIGNMENT.unpack_from(packed)
    next_hops = packed[_ASSIGNMENT.size : _ASSIGNMENT.size + count]
    roster = unpack_addresses(packed[_ASSIGNMENT.size + count :])
    if duty >= len(Duty) or len(roster) != count or head not in roster:
        raise BadFrame("malformed")
    if any(count <= hop < NONE for hop in next_hops):
        raise BadFrame("malformed")
    return Assignment(epoch, age / 100, Duty(duty), head, tuple(roster), next_hops)
