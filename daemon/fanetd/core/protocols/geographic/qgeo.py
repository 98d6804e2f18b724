"""QGeo (Jung, Yim and Ko, 2017): Q-learning with progress as its reward.

A hello tells the sender's best Q for each destination, and leaves out those to which it is a dead
end. Every hello heard is one update, and so is every acknowledgement.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from fanetd.core.links.link import Link
from fanetd.core.motion.state import separation
from fanetd.core.protocols.geographic.base import HOP_LIMIT, Geographic, Progress
from fanetd.core.protocols.geographic.tables import from_byte, pack_table, to_byte, unpack_tables
from fanetd.core.protocols.packets import Hop

if TYPE_CHECKING:
    from fanetd.core.node import Node

LEARNING_RATE = 0.6
ARRIVAL, DEAD_END = 10.0, -10.0
LASTING_DISCOUNT, BREAKING_DISCOUNT = 0.6, 0.4
FIRST_EXPLORATION = 0.9


def exploration(age_s: float) -> float:
    return float(FIRST_EXPLORATION * 0.5**age_s)


def hop_value(progress_share: float, success: float, link_lasts: bool, best_onward: float) -> float:
    """The reward and the discounted future of a hop that neither arrives nor fails."""
    discount = LASTING_DISCOUNT if link_lasts else BREAKING_DISCOUNT
    return progress_share * success + discount * best_onward


class QGeo(Geographic):
    name = "qgeo"
    usual_hello_s = 0.5

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.q: dict[int, dict[Link, float]] = {}
        self._offers: dict[Link, dict[int, int]] = {}
        self._fresh: set[int] = set()
        self._started_at: float | None = None

    def hello(self, room: int, now: float) -> bytes:
        self._started_at = now if self._started_at is None else self._started_at
        self.look_around(now)
        live = self.node.links.live
        self._offers = {link: self._offers[link] for link in live if link in self._offers}
        lasting = {link for link in self.places if self._lasts(link, now)}
        known, self.q, best = self.q, {}, {}
        for destination in self.destinations(now):
            old, progress = known.get(destination, {}), self.progress(self.target(destination, now))
            q = self.q[destination] = {link: old[link] for link in live if link in old}
            for link, metres in progress.items():
                if link.address in self._fresh:
                    self._learn(q, link, self._value(destination, link, metres, link in lasting))
            if onward := [q.get(link, 0.0) for link, metres in progress.items() if metres > 0]:
                best[destination] = to_byte(max(onward), ARRIVAL)
        self._fresh.clear()
        self.set_routes(now)
        return pack_table(best, room)

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        (self._offers[link],) = unpack_tables(payload, 1)
        self._fresh.add(link.address)

    def scores(self, destination: int, progress: Progress, now: float) -> dict[Link, float]:
        q = self.q.get(destination, {})
        return {link: q.get(link, 0.0) for link in progress}

    def choose_relay(self, destination: int, progress: Progress, now: float) -> Link:
        rng, scores = self.node.rng, self.scores(destination, progress, now)
        if self._started_at is None or rng.random() < exploration(now - self._started_at):
            return rng.choice(list(scores))
        best = max(scores.values())
        return rng.choice([link for link, score in scores.items() if score == best])

    def forward(self, destination: int, header: int | None, now: float) -> Hop | None:
        """The header counts hops, since any neighbour may be chosen, even one that leads away."""
        self.look_around(now)
        hops = (header or 0) + 1
        if direct := self.neighbours.get(destination):
            return Hop(direct, hops)
        progress = self.progress(self.target(destination, now))
        if not progress or hops > HOP_LIMIT:
            return None
        return Hop(self.choose_relay(destination, progress, now), hops)

    def on_acknowledgement(
        self, link: Link, destination: int, delay: float | None, now: float
    ) -> None:
        metres = self.progress(self.target(destination, now)).get(link)
        if destination in self.q and metres is not None:
            value = self._value(destination, link, metres, self._lasts(link, now))
            self._learn(self.q[destination], link, DEAD_END if delay is None else value)

    def _value(self, destination: int, link: Link, metres: float, lasts: bool) -> float:
        if link.address == destination:
            return ARRIVAL
        if (offer := self._offers.get(link, {}).get(destination)) is None:
            return DEAD_END
        share = max(-1.0, min(1.0, metres / self.range_m))
        return hop_value(share, link.hello_chance, lasts, from_byte(offer, ARRIVAL))

    def _lasts(self, link: Link, now: float) -> bool:
        own = self.node.links.own_motion
        if not (own and link.motion):
            return False
        return separation(own, link.motion, now + self.hello_s)[0] < self.range_m

    @staticmethod
    def _learn(q: dict[Link, float], link: Link, value: float) -> None:
        q[link] = (1 - LEARNING_RATE) * q.get(link, 0.0) + LEARNING_RATE * value
