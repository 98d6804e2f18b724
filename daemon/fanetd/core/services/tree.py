"""Carries reports up to the ground node and orders down from it, whatever the routes do.

A payload arrives whole or not at all, at most once, and not always in order. Nothing is sent
again, since a newer one is always on its way. docs/controllers.md has the limits.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from ipaddress import IPv4Address
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import structs

from fanetd.core.budget import broadcast_airtime
from fanetd.core.links.link import Link
from fanetd.core.outputs import Report
from fanetd.core.services.ancestry import Ancestry, unpack_place
from fanetd.core.services.base import Service
from fanetd.core.wire import pieces
from fanetd.core.wire.pieces import DOWN, EVERYONE, FLOOD, MAX_HOPS, UP, Joiner, Piece
from fanetd.core.wire.sections import TREE

if TYPE_CHECKING:
    from fanetd.core.node import Node

K = TypeVar("K")
V = TypeVar("V")

CHOICE_LIFE_S = 0.1
WAY_DOWN_LIFE_S = 5.0
FLOOD_JITTER_S = 0.02
AIRTIME_SHARE = 0.1
MAX_WAITING, LONGEST_WAIT_S = 1024, 2.0
MAX_REMEMBERED = 2048


class Tree(Service):
    """`node.tree`. It is idle until something joins it."""

    section = TREE

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._ancestry = Ancestry(node.address, bool(node.settings.ground))
        self._listeners: dict[int, Callable[[bytes, float], None]] = {}
        self._serial = 0
        self._chosen_at = self._free_at = -inf
        self._joiner = Joiner()
        self._waiting: deque[tuple[Piece, float]] = deque()
        self._seen: dict[tuple[int, int, int], None] = {}
        self._ways_down: dict[int, tuple[Link, float]] = {}

    def join(self, topic: int, on_order: Callable[[bytes, float], None]) -> None:
        """`on_order(payload, now)` must be a method, so that the node can be recorded."""
        if topic in self._listeners:
            raise ValueError(f"topic {topic} is taken")
        if not self._listeners:
            self.node.add_service(self)
            self._serial = self.node.rng.getrandbits(32)
        self._listeners[topic] = on_order

    def parent(self, now: float) -> Link | None:
        """The next hop to the ground node. Parents never form a loop."""
        if now >= self._chosen_at + CHOICE_LIFE_S:
            self._chosen_at = now
            self._ancestry.choose(self.node.usable_links(now), now)
        return self._ancestry.parent

    @property
    def root(self) -> int | None:
        """The ground node's address, or None while there is no way to it."""
        return self._ancestry.place.root if self._ancestry.place else None

    @property
    def hops(self) -> int | None:
        return self._ancestry.place.hops if self._ancestry.place else None

    def report(self, topic: int, payload: bytes, now: float) -> bool:
        """Send to the topic's controller. False if there is no way to the ground."""
        pieces.check_size(payload)
        if self.parent(now):
            self._originate(UP, topic, self.node.address, payload, now)
        elif self._ancestry.is_root:
            self.node.emit(Report(topic, self.node.address, payload))
        return self.root is not None

    def order(self, topic: int, to: int | None, payload: bytes, now: float) -> None:
        """The ground node's host calls this: for one node, or for all if `to` is None."""
        if to != self.node.address:
            self._originate(FLOOD if to is None else DOWN, topic, to or EVERYONE, payload, now)
        if to in (None, self.node.address) and topic in self._listeners:
            self._listeners[topic](payload, now)

    def describe(self) -> dict[str, Any] | None:
        if not self._listeners:
            return None
        root, parent = self.root, self._ancestry.parent
        return {
            "root": root and str(IPv4Address(root)),
            "parent": parent and str(IPv4Address(parent.address)),
            "hops": self.hops,
        }

    def hello(self, room: int, now: float) -> bytes:
        self._ancestry.keep_only(self.node.links.known)
        self._chosen_at = -inf
        self.parent(now)
        place = self._ancestry.announce()
        return place.pack() if place else b""

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        self._ancestry.hear(link.address, unpack_place(payload) if payload else None)
        if link is self._ancestry.parent or not self._ancestry.place:
            self._chosen_at = -inf

    def on_message(self, link: Link, payload: bytes, now: float) -> None:
        piece = pieces.unpack_piece(payload)
        if not self._is_new(piece):
            return
        if piece.way == UP:
            _remember(self._ways_down, piece.node, (link, now))
        has_arrived = self._ancestry.is_root if piece.way == UP else piece.node == self.node.address
        if not has_arrived and piece.hops + 1 < MAX_HOPS:
            # Neighbours hear a flood at the same instant, and must not repeat it together.
            wait = self.node.rng.uniform(0, FLOOD_JITTER_S) if piece.way == FLOOD else 0.0
            self._queue(structs.replace(piece, hops=piece.hops + 1), now + wait)
        if has_arrived or (piece.way == FLOOD and piece.node == EVERYONE):
            self._take(piece, now)

    def on_timer(self, now: float) -> None:
        while self._waiting and now >= self._free_at:
            piece, due = self._waiting.popleft()
            if now - due > LONGEST_WAIT_S:
                self.node.dropped["tree_congested"] += 1
            else:
                self._transmit(piece, now)
        if self._waiting:
            self.deadline = max(self._free_at, self._waiting[0][1])

    def _originate(self, way: int, topic: int, node: int, payload: bytes, now: float) -> None:
        self._serial = (self._serial + 1) % 2**32
        for piece in pieces.cut(way, topic, node, self._serial, payload, self.node.message_room):
            self._is_new(piece)
            self._queue(piece, now)

    def _is_new(self, piece: Piece) -> bool:
        is_new = (key := (piece.node, piece.serial, piece.index)) not in self._seen
        _remember(self._seen, key, None)
        return is_new

    def _take(self, piece: Piece, now: float) -> None:
        if (payload := self._joiner.add(piece, now)) is None:
            return
        if piece.way == UP:
            self.node.emit(Report(piece.topic, piece.node, payload))
        elif piece.topic in self._listeners:
            self._listeners[piece.topic](payload, now)

    def _queue(self, piece: Piece, due: float) -> None:
        if len(self._waiting) >= MAX_WAITING:
            self.node.dropped["tree_congested"] += 1
            return
        self._waiting.append((piece, due))
        self.deadline = min(self.deadline, max(due, self._free_at))

    def _transmit(self, piece: Piece, now: float) -> None:
        link = None
        if piece.way == UP and not (link := self.parent(now)):
            self.node.dropped["no_way_to_ground"] += 1
            return
        if piece.way == DOWN and not (link := self._way_down(piece.node, now)):
            piece = structs.replace(piece, way=FLOOD)
        packed = piece.pack()
        self._free_at = now + broadcast_airtime(len(packed)) / AIRTIME_SHARE
        # The tree has this cap of its own, so that a busy relay's hellos keep their pace.
        self.node.send_section(TREE, packed, link, now, budgeted=False)

    def _way_down(self, address: int, now: float) -> Link | None:
        """The way by which the node's last report came, if that still stands."""
        link, used_at = self._ways_down.get(address, (None, -inf))
        self.parent(now)  # prices the links
        return link if link and now - used_at < WAY_DOWN_LIFE_S and link.delivery > 0.5 else None


def _remember(table: dict[K, V], key: K, value: V) -> None:
    table.pop(key, None)
    table[key] = value
    if len(table) > MAX_REMEMBERED:
        del table[next(iter(table))]
