"""Whatever can happen to a core, as plain data, so that a flight can be recorded and replayed."""

from msgspec import Struct

from fanetd.core.links.counters import StationCounters
from fanetd.core.node import LONGEST_PAUSE_S, Node
from fanetd.core.outputs import Output
from fanetd.core.services.courier.ledger import Ranges
from fanetd.core.services.courier.parcels import Parcel
from fanetd.core.services.courier.service import Courier


class Heard(Struct, tag=0, array_like=True, gc=False):
    now: float
    datagram: bytes
    source: int


class TimerFired(Struct, tag=1, array_like=True, gc=False):
    now: float


class Counted(Struct, tag=2, array_like=True, gc=False):
    now: float
    stations: list[StationCounters]


class Stopped(Struct, tag=3, array_like=True, gc=False):
    now: float
    for_good: bool


class BatteryRead(Struct, tag=4, array_like=True, gc=False):
    now: float
    level: float | None


class SentCounted(Struct, tag=5, array_like=True, gc=False):
    now: float
    packets: int
    size: int


class Ordered(Struct, tag=11, array_like=True, gc=False):
    now: float
    topic: int
    to: int | None
    payload: bytes


class Restored(Struct, tag=20, array_like=True, gc=False):
    now: float
    parcels: list[Parcel]
    delivered: Ranges


class Posted(Struct, tag=21, array_like=True, gc=False):
    now: float
    payload: bytes | None
    """None if it was refused, so that a flood does not push the flight out of the record."""


class Saved(Struct, tag=22, array_like=True, gc=False):
    now: float


class Collected(Struct, tag=23, array_like=True, gc=False):
    now: float
    names: list[bytes]


class RingRadioChanged(Struct, tag=30, array_like=True, gc=False):
    now: float
    link_address: bytes | None


class RingHeard(Struct, tag=31, array_like=True, gc=False):
    now: float
    datagram: bytes
    source: int


CourierInput = Restored | Posted | Saved | Collected
RingInput = RingRadioChanged | RingHeard
Reading = Counted | BatteryRead | SentCounted
Input = Heard | TimerFired | Stopped | Ordered | Reading | CourierInput | RingInput


def apply_input(node: Node, event: Input) -> list[Output]:
    if isinstance(event, Heard):
        node.receive(event.datagram, event.source, event.now)
    elif isinstance(event, TimerFired):
        node.on_timer(event.now)
    elif isinstance(event, Counted):
        node.on_counters(event.stations, event.now)
    elif isinstance(event, BatteryRead):
        node.on_battery(event.level, event.now)
    elif isinstance(event, SentCounted):
        node.vitals.count_sent(event.packets, event.size, event.now)
    elif isinstance(event, Ordered):
        node.on_order(event.topic, event.to, event.payload, event.now)
    elif isinstance(event, CourierInput):
        assert node.courier
        _tell_courier(node.courier, event)
    elif isinstance(event, RingRadioChanged):
        assert node.ring
        node.ring.on_radio(event.link_address, event.now)
    elif isinstance(event, RingHeard):
        assert node.ring
        node.ring.on_frame(event.datagram, event.source, event.now)
    elif event.for_good:
        node.leave(event.now)
    else:
        node.pause(LONGEST_PAUSE_S, event.now)
    return node.take_outputs()


def _tell_courier(courier: Courier, event: CourierInput) -> None:
    if isinstance(event, Restored):
        courier.restore(event.parcels, event.delivered, event.now)
    elif isinstance(event, Saved):
        courier.on_saved(event.now)
    elif isinstance(event, Collected):
        courier.on_collected(event.names, event.now)
    elif event.payload is None:
        courier.counts["refused"] += 1
    else:
        courier.post(event.payload, event.now)
