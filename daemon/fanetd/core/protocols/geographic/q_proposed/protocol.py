"""Learns which neighbour to hand packets to, at each distance from the destination.

Every hello heard is one update, and so is every acknowledgement. Routes take the best score;
single packets and the courier's parcels explore.
"""

from __future__ import annotations

from math import dist
from typing import TYPE_CHECKING

from fanetd.core.links.link import Link
from fanetd.core.motion.state import Vector
from fanetd.core.protocols.common.q_learning import store, updated
from fanetd.core.protocols.geographic.base import Geographic, Progress
from fanetd.core.protocols.geographic.q_proposed import formulas
from fanetd.core.protocols.geographic.q_proposed.formulas import LEAST_REWARD, MOST_REWARD
from fanetd.core.protocols.geographic.q_proposed.neighbour import Neighbour
from fanetd.core.protocols.geographic.tables import (
    STEPS,
    from_byte,
    pack_table,
    to_byte,
    unpack_tables,
)
from fanetd.core.protocols.packets import Hop
from fanetd.core.services.vitals import FULL_QUEUE_PACKETS

if TYPE_CHECKING:
    from fanetd.core.node import Node

PREDICT_S = 1.0
WORTH_SWITCHING = 1.1
MOST_ENTRIES = 2048  # for one destination


class QProposed(Geographic):
    name = "q-proposed"
    reads_vitals = True
    hellos_to_expiry = 3.5

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.q: dict[int, dict[tuple[int, int], float]] = {}
        """For each destination, by distance bin and neighbour."""
        self.epsilon = formulas.FIRST_EPSILON
        self._heard: dict[Link, Neighbour] = {}

    def hello(self, room: int, now: float) -> bytes:
        self.look_around(now)
        self.q = {each: self.q.get(each, {}) for each in self.destinations(now)}
        self._learn_from_hellos(now)
        self.set_routes(now)
        receptions = {
            link.address: round(neighbour.reception * STEPS)
            for link, neighbour in self._heard.items()
        }
        payload = bytes([self.node.hellos_sent % 256]) + pack_table(receptions, room // 2)
        return payload + pack_table(self._best_values(now), room - len(payload))

    def on_hello(self, link: Link, payload: bytes, now: float) -> None:
        receptions, offers = unpack_tables(payload[1:], 2)
        neighbour = self._heard.get(link) or self._heard.setdefault(link, Neighbour())
        neighbour.hear(payload[0], link.motion, now)
        neighbour.offers = offers
        neighbour.loss = 1 - receptions.get(self.node.address, 0) / STEPS

    def own_place(self, now: float) -> Vector | None:
        return super().own_place(now + PREDICT_S)

    def target(self, destination: int, now: float) -> Vector | None:
        return super().target(destination, now + PREDICT_S)

    def place_of(self, link: Link, now: float) -> Vector | None:
        """Its predicted place, if that is within range. Rates the link on the way."""
        neighbour, own = self._heard.get(link), self.node.links.own_motion
        if not (neighbour and neighbour.track and own and self.here):
            return None
        place = neighbour.track.position_at(now + PREDICT_S)
        neighbour.distance_share = share = dist(self.here, place) / self.range_m
        speed = dist((own.vx, own.vy, own.vz), neighbour.track.velocity)
        neighbour.quality = formulas.link_quality(share, speed, neighbour.loss, link.signal_dbm)
        return place if share < 1 else None

    def scores(self, destination: int, progress: Progress, now: float) -> dict[Link, float]:
        q, state, scores = self.q.get(destination, {}), self._state(destination, now), {}
        for link, metres in progress.items():
            neighbour = self._heard[link]
            nearness = 1 - neighbour.distance_share
            scores[link] = formulas.relay_score(
                q.get((state, link.address), 0.0),
                metres / self.range_m if self.settings.score_by_progress else nearness,
                neighbour.quality,
            )
        return scores

    def choose_route(self, destination: int, progress: Progress, now: float) -> Link:
        scores, current = self.scores(destination, progress, now), self.node.routes.get(destination)
        best = max(scores, key=scores.__getitem__)
        if current in scores and scores[best] <= WORTH_SWITCHING * scores[current]:
            return current
        return best

    def choose_relay(self, destination: int, progress: Progress, now: float) -> Link:
        scores = self.scores(destination, progress, now)
        chosen = formulas.select(list(scores.values()), self.epsilon, self.node.rng)
        self.epsilon = max(formulas.LAST_EPSILON, self.epsilon * formulas.EPSILON_DECAY)
        return list(scores)[chosen]

    def forward(self, destination: int, header: None, now: float) -> Hop | None:
        link = self.next_carrier(destination, self.node.links.live, now)
        return Hop(link) if link else None

    def on_acknowledgement(
        self, link: Link, destination: int, delay: float | None, now: float
    ) -> None:
        if destination in self.q and link in self._heard:
            target = LEAST_REWARD if delay is None else self._value(destination, link, delay)
            self._learn(destination, self._state(destination, now), link, target)

    def _learn_from_hellos(self, now: float) -> None:
        delays = {
            link: formulas.hop_delay(link.queue * FULL_QUEUE_PACKETS, link.distance or 0.0)
            for link in self.places
            if self._heard[link].is_fresh
        }
        life_s = self.hellos_to_expiry * self.hello_s
        expired = [link for link in self._heard if now - link.heard_at >= life_s]
        for destination in self.q if self.here else ():
            state = self._state(destination, now)
            for link, delay in delays.items():
                self._learn(destination, state, link, self._value(destination, link, delay))
            for link in expired:
                self._learn(destination, state, link, LEAST_REWARD)
        for link in expired:
            del self._heard[link]
        for link in delays:
            self._heard[link].is_fresh = False

    def _best_values(self, now: float) -> dict[int, int]:
        best = {}
        for destination, q in self.q.items():
            direct = self.neighbours.get(destination)
            if onward := [direct] if direct else self.closer(self.target(destination, now)):
                state = self._state(destination, now)
                value = max([q.get((state, link.address), 0.0) for link in onward])
                best[destination] = to_byte(value, MOST_REWARD)
        return best

    def _state(self, destination: int, now: float) -> int:
        target = self.target(destination, now)
        distance = dist(self.here, target) if self.here and target else 0.0
        return formulas.distance_bin(distance, self.range_m)

    def _value(self, destination: int, link: Link, delay: float) -> float:
        if link.address == destination:
            return MOST_REWARD
        neighbour = self._heard[link]
        if (offer := neighbour.offers.get(destination)) is None:
            return LEAST_REWARD
        reward = formulas.reward(delay, link.battery, neighbour.quality)
        return reward + formulas.DISCOUNT * from_byte(offer, MOST_REWARD)

    def _learn(self, destination: int, state: int, link: Link, target: float) -> None:
        q, entry = self.q[destination], (state, link.address)
        value = updated(q.get(entry, 0.0), target, formulas.LEARNING_RATE)  # (1)
        store(q, entry, value, MOST_ENTRIES)
