"""Holds parcels, and passes them on until the depot has delivered each.

Nothing is lost, because a node signs for a parcel only when it is on its disk, and lets go of one
only against such a receipt. A lost receipt makes a second copy, which the depot's ledger stops. Two
holders of one parcel cannot each leave it to the other: every hop raises its count of hops, a
receipt frees only the copy that was offered, and so the copy with the highest count survives.

The core has no disk. It emits a `Save`, and emits no other until its host calls `on_saved`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from ipaddress import IPv4Address
from math import inf
from typing import TYPE_CHECKING

from msgspec import structs

from fanetd.core.links.link import Link
from fanetd.core.motion.geodesy import to_ecef
from fanetd.core.outputs import Save
from fanetd.core.services.base import Service
from fanetd.core.services.courier.handover import BATCHES_PER_ROUND, Handover
from fanetd.core.services.courier.ledger import Ranges
from fanetd.core.services.courier.missions import Missions
from fanetd.core.services.courier.parcels import (
    PARCELS,
    Parcel,
    pack_receipts,
    unpack_batch,
    unpack_receipts,
)
from fanetd.core.services.courier.settings import LARGEST_PAYLOAD, CourierSettings
from fanetd.core.services.courier.store import Store, weight
from fanetd.core.services.locations import Locations
from fanetd.core.wire.sections import COURIER, BadFrame

if TYPE_CHECKING:
    from fanetd.core.node import Node

FULL, TOO_LONG, NO_DISK = "full", "too long", "no disk"
NEIGHBOURS_SHARE = 0.75  # the rest of a drone's store is kept for its own applications
STUCK_DISK_S = 3.0
SWEEP_EVERY_S = 1.0
MOST_RECEIPTS_OWED = 8 * BATCHES_PER_ROUND  # to one neighbour

_Receipts = dict[Link, list[tuple[int, int]]]


class Courier(Service):
    section = COURIER

    def __init__(self, node: Node, settings: CourierSettings) -> None:
        super().__init__(node)
        self.settings = settings
        self.store = Store([], {})
        self.capacity = int(settings.store_mb * 1e6)
        self.counts: Counter[str] = Counter()
        self.locations = node.find_service(Locations) or node.add_service(Locations(node, True))
        self._named_depot = int(IPv4Address(settings.depot)) if settings.depot else None
        if self._named_depot and settings.depot_position:
            self.locations.assume(self._named_depot, to_ecef(*settings.depot_position))
        self._handover = Handover(node)
        self._missions = Missions(node) if node.protocol.carries_by_mission else None
        self._run = node.address.to_bytes(4) + node.rng.randbytes(4)
        self._posted = 0
        self._saving_since: float | None = -inf  # as if stuck, until `restore`
        self._owed: _Receipts = {}
        self._owed_once_saved: _Receipts = {}
        self._swept_at = -inf

    # What the host calls.

    def restore(self, parcels: list[Parcel], delivered: Ranges, now: float) -> None:
        """What the disk holds. Until then the courier takes nothing."""
        self.store = Store(parcels, delivered)
        self._saving_since, self._owed, self._owed_once_saved = None, {}, {}
        self.deadline = now

    def refusal(self, payload: bytes, now: float) -> str | None:
        """Why `post` would not take this."""
        if len(payload) > LARGEST_PAYLOAD:
            return TOO_LONG
        if self.has_no_disk(now):
            return NO_DISK
        return FULL if self.store.used + weight(payload) > self.capacity else None

    def post(self, payload: bytes, now: float) -> bool:
        """Take an application's datagram, if it can. It is safe once the next `Save` is done."""
        if self.refusal(payload, now):
            self.counts["refused"] += 1
            return False
        self.counts["accepted"] += 1
        self._posted += 1
        name = self._run + self._posted.to_bytes(4)
        self.store.put(Parcel(name, 0, now, now + self.settings.lifetime_s, payload))
        self._save(now)
        return True

    def on_saved(self, now: float) -> None:
        self.store.end_save()
        for link, receipts in self._owed_once_saved.items():
            self.node.send_section(COURIER, pack_receipts(receipts), link, now, budgeted=False)
        self._saving_since, self._owed_once_saved = None, {}
        self._save(now)
        self._try_soon(now)

    def deliverable(self, now: float) -> Iterator[Parcel]:
        """At the depot, the parcels that wait for its application."""
        return self.store.ready(now) if self.depot(now) == self.node.address else iter(())

    def on_collected(self, names: list[bytes], now: float) -> None:
        """The depot's application has these."""
        self.counts["delivered"] += self.store.deliver(names)
        self._save(now)

    def last_save(self, collected: list[bytes]) -> Save:
        """Whatever no `Save` has held yet. After this it takes nothing until `restore`."""
        self._saving_since = -inf
        self.store.deliver(collected)
        return self.store.begin_save()

    def has_no_disk(self, now: float) -> bool:
        return self._saving_since is not None and now - self._saving_since > STUCK_DISK_S

    def ground(self, now: float) -> list[int]:
        return self.locations.ground(now) + [self.node.address] * bool(self.node.settings.ground)

    def depot(self, now: float) -> int | None:
        return self._named_depot or min(self.ground(now), default=None)

    # What the node calls.

    def hello(self, room: int, now: float) -> bytes:
        self._handover.forget_departed()
        if self.store.first_expiry <= now and now - self._swept_at >= SWEEP_EVERY_S:
            self._swept_at = now
            self.counts["expired"] += self.store.drop_expired(now)
            self._save(now)
        batches = max(0, self._room_for_others(now)) // weight(bytes(LARGEST_PAYLOAD))
        payload = bytes([min(0xFF, batches)])
        if self._missions:
            depot = self.locations.find(self.depot(now) or 0, now)
            payload += self._missions.hello(depot, self._handover.willing(now), now)
        return payload

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        if payload and self._missions:
            self._missions.on_hello(link, payload[1:])
        elif len(payload) > 1:
            raise BadFrame("malformed")
        self._handover.room[link] = payload[0] if payload else 0
        self._try_soon(now)

    def on_message(self, link: Link, payload: bytes, now: float) -> None:
        if payload.startswith(PARCELS):
            self._take_batch(link, *unpack_batch(payload, now), now)
        else:
            for number, taken in unpack_receipts(payload):
                gone = self._handover.on_receipt(link, number, taken, self.store, now)
                self.counts["passed_on"] += gone
            self._try_soon(now)
        self._save(now)

    def on_timer(self, now: float) -> None:
        handover, depot = self._handover, self.depot(now)
        if now >= handover.free_at:
            handover.end_round(now)
            if depot is None or depot == self.node.address or not any(self.store.ready(now)):
                return
            if link := self._next_carrier(depot, now):
                handover.offer(self.store.ready(now), link, depot, now)
        if now < handover.free_at:
            self.deadline = handover.free_at

    def _next_carrier(self, depot: int, now: float) -> Link | None:
        if not (willing := self._handover.willing(now)):
            return None
        link = self.node.protocol.next_carrier(depot, willing, now)
        if link is None and self._missions:
            return self._missions.next_carrier(willing)
        return link

    def _try_soon(self, now: float) -> None:
        if self.store.held:
            self.deadline = max(now, self._handover.free_at)

    def _room_for_others(self, now: float) -> int:
        if self.has_no_disk(now):
            return 0
        share = 1 if self.depot(now) == self.node.address else NEIGHBOURS_SHARE
        return int(share * self.capacity) - self.store.used

    def _take_batch(self, link: Link, number: int, parcels: list[Parcel], now: float) -> None:
        if self.has_no_disk(now) or len(self._owed.get(link, ())) >= MOST_RECEIPTS_OWED:
            return
        self._handover.note_giver(link, now)
        taken = 0
        while taken < len(parcels) and self._take(parcels[taken], now):
            taken += 1
        self._owed.setdefault(link, []).append((number, taken))

    def _take(self, parcel: Parcel, now: float) -> bool:
        if parcel.name in self.store.delivered:
            self.counts["copies"] += 1
        elif held := self.store.held.get(parcel.name):
            self.counts["copies"] += 1
            if parcel.hops > held.hops:
                self.store.put(structs.replace(held, hops=parcel.hops))
        elif weight(parcel.payload) <= self._room_for_others(now):
            self.counts["taken"] += 1
            self.store.put(parcel)
        else:
            return False
        return True

    def _save(self, now: float) -> None:
        if self._saving_since is None and (self.store.has_changes or self._owed):
            self._saving_since, self._owed_once_saved, self._owed = now, self._owed, {}
            self.node.emit(self.store.begin_save())
