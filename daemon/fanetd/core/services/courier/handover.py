"""Offers parcels to one neighbour at a time, and lets go of those that it signs for."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from math import inf
from typing import TYPE_CHECKING

from msgspec import Struct

from fanetd.core.links.link import Link
from fanetd.core.protocols.packets import PacketProtocol
from fanetd.core.services.courier.parcels import (
    BATCH,
    MOST_HOPS,
    MOST_PER_BATCH,
    PARCEL,
    Parcel,
    pack_batch,
)
from fanetd.core.services.courier.store import Store
from fanetd.core.wire.sections import COURIER

if TYPE_CHECKING:
    from fanetd.core.node import Node

BATCHES_PER_ROUND = 8
ROUND_GAP_S = 0.02  # which keeps frames well under one for each stamp of the envelope
PATIENCE_S = 0.6
NO_RETURN_S = 1.0
MOST_DOUBT = 0.5
OFFERS_REMEMBERED = 64  # so that a slow disk's receipts still count


class _Offer(Struct, gc=False):
    link: Link
    depot: int
    sent_at: float
    hops: dict[bytes, int]
    """Of each parcel, by name."""


class Handover:
    def __init__(self, node: Node) -> None:
        self.room: dict[Link, int] = {}
        """The batches that each neighbour has said it can take."""
        self.free_at = -inf
        """When the next round may begin."""
        self._node = node
        self._number = node.rng.getrandbits(32)
        self._offers: dict[int, _Offer] = {}
        self._awaited: dict[int, _Offer] = {}
        self._shunned_until: dict[Link, float] = {}

    def willing(self, now: float) -> list[Link]:
        return [
            link
            for link in self._node.links.live
            if self.room.get(link)
            and link.hellos_heard
            and max(link.blocked, link.deaf) <= MOST_DOUBT
            and now >= self._shunned_until.get(link, now)
        ]

    def note_giver(self, link: Link, now: float) -> None:
        """Until their next hellos, two nodes can each take the other for the better carrier."""
        self._shunned_until[link] = now + NO_RETURN_S

    def forget_departed(self) -> None:
        for link in [link for link in self.room if link.due == inf]:
            del self.room[link]
        self._shunned_until = {k: v for k, v in self._shunned_until.items() if k in self.room}

    def offer(self, parcels: Iterator[Parcel], link: Link, depot: int, now: float) -> None:
        if link.address != depot:  # a count that cannot rise could not tell copies apart
            parcels = (each for each in parcels if each.hops < MOST_HOPS)
        batches = _in_batches(parcels, self._node.message_room - BATCH.size)
        for batch in islice(batches, min(BATCHES_PER_ROUND, self.room[link])):
            self._number = number = (self._number + 1) % (1 << 32)
            offer = _Offer(link, depot, now, {each.name: each.hops for each in batch})
            self._offers[number] = self._awaited[number] = offer
            if len(self._offers) > OFFERS_REMEMBERED:
                del self._offers[next(iter(self._offers))]
            self._node.send_data(COURIER, pack_batch(number, batch, now), link, now)
        self.free_at = now + PATIENCE_S * self._node.rng.uniform(0.8, 1.2)

    def on_receipt(self, link: Link, number: int, taken: int, store: Store, now: float) -> int:
        """Returns how many parcels it has let go."""
        offer = self._offers.get(number)
        if offer is None or offer.link is not link:
            return 0
        del self._offers[number]
        if taken < len(offer.hops):
            self.room[link] = 0
        if self._awaited.pop(number, None):
            self._tell_protocol(offer, now - offer.sent_at, now)
            if not self._awaited:
                self.free_at = offer.sent_at + ROUND_GAP_S
        signed = islice(offer.hops.items(), taken)
        gone = [name for name, hops in signed if (own := store.held.get(name)) and own.hops == hops]
        for name in gone:
            store.drop(name)
        return len(gone)

    def end_round(self, now: float) -> None:
        """A neighbour that has not answered is left alone until its next hello."""
        if self._awaited:
            offer = self._awaited.popitem()[1]
            self._awaited.clear()
            self.room[offer.link] = 0
            self._tell_protocol(offer, None, now)

    def _tell_protocol(self, offer: _Offer, delay: float | None, now: float) -> None:
        if isinstance(protocol := self._node.protocol, PacketProtocol):
            protocol.on_acknowledgement(offer.link, offer.depot, delay, now)


def _in_batches(parcels: Iterator[Parcel], room: int) -> Iterator[list[Parcel]]:
    batch: list[Parcel] = []
    used = 0
    for parcel in parcels:
        size = PARCEL.size + len(parcel.payload)
        if batch and (used + size > room or len(batch) == MOST_PER_BATCH):
            yield batch
            batch, used = [], 0
        batch.append(parcel)
        used += size
    if batch:
        yield batch
