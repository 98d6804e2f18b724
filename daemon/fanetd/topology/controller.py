"""Keeps a flying swarm in a ring. A new plan costs a second on the mesh, so it needs a reason."""

from ipaddress import IPv4Address
from math import inf
from typing import Any

import numpy as np
from msgspec import structs

from fanetd.core.controllers.base import Controller, Setup
from fanetd.core.ring.messages import TOPIC, Member, Plan, unpack_standing
from fanetd.core.ring.settings import RingSettings
from fanetd.topology.channel import Channel
from fanetd.topology.fleet import Fleet
from fanetd.topology.planner import largest_ring
from fanetd.topology.report import describe_budget
from fanetd.topology.rings import Array, along
from fanetd.topology.solvers.local import local_search

TICK_S = 0.25
GATHER_S = 1.5  # long enough for everyone to report once
REVIEW_EVERY_S = 5.0
REPEAT_WHILE_DOWN_S, REPEAT_WHILE_UP_S = 1.0, 10.0
LOOKS_AHEAD_S = np.linspace(0, 5, 11)
DEAD_AFTER_S = 5.0


class RingController(Controller):
    name = "ring"
    topic = TOPIC

    def __init__(self, setup: Setup, now: float) -> None:
        super().__init__(setup, now)
        self._ring_settings = setup.settings.ring or RingSettings()
        self._channel = Channel(**structs.asdict(self._ring_settings.channel))
        self._fleet = Fleet()
        self._epoch = self.rng.randrange(1, 2**32), 0
        self._members: list[Member] = []
        self._reason: str | None = None
        self._trusted_at: dict[int, float] = {}
        self._review_at, self._sent_at = inf, -inf

    def on_report(self, origin: int, payload: bytes, now: float) -> None:
        if self._fleet.hear(origin, unpack_standing(payload, now), now):
            self._review_at = min(self._review_at, now + GATHER_S)
        self.deadline = min(self.deadline, now + TICK_S)

    def on_timer(self, now: float) -> None:
        self.deadline = now + TICK_S
        self._fleet.forget_old(now)
        is_up, is_heard = self._is_up(now), self._fleet.has_all(self._members, now)
        # A ring that works shows that its members are there, whatever the mesh has lost.
        if is_heard or not is_up:
            trouble = self._trouble(now) if is_heard else "a drone was lost"
            if trouble or now >= self._review_at:
                self._review(trouble, now)
        repeat_s = REPEAT_WHILE_UP_S if is_up or not self._members else REPEAT_WHILE_DOWN_S
        if self._reason and now >= self._sent_at + repeat_s:
            self._sent_at = now
            positions = [self._fleet.position(each.address) for each in self._members]
            self.order(Plan(self._epoch, self._members, positions).pack(now))

    def describe(self, now: float) -> dict[str, Any]:
        names = [str(IPv4Address(each)) for each in self._addresses]
        links = [
            {"from": names[place - 1], "to": names[place], "up": bool(self._hears(each, now))}
            for place, each in enumerate(self._addresses)
        ]
        links = links[1:] + links[:1]
        if links and all(map(self._fleet.position, self._addresses)):
            metres = self._fleet.apart(self._addresses, np.array([now]))[0]
            budgets = describe_budget([*range(len(names))], metres, self._channel)
            links = [link | budget for link, budget in zip(links, budgets, strict=True)]
        return {
            "state": "up" if self._is_up(now) else "down" if names else "none",
            "ring": names,
            "links": links,
            "plans": self._epoch[1],
            "reason": self._reason,
            "left_out": self._fleet.left_out(self._addresses, now),
        }

    @property
    def _addresses(self) -> list[int]:
        return [each.address for each in self._members]

    def _is_up(self, now: float) -> bool:
        heard = [told for each in self._addresses if (told := self._fleet.standing(each, now))]
        return bool(heard) and all(each.is_up and each.epoch == self._epoch for each in heard)

    def _hears(self, address: int, now: float) -> bool | None:
        """None unless the node is known to follow the plan."""
        told = self._fleet.standing(address, now)
        return told.hears if told and told.epoch == self._epoch else None

    def _trouble(self, now: float) -> str | None:
        if not (addresses := self._addresses):
            return None
        if self._bar_dead_links(addresses, now):
            return "a link does not work"
        costs = self._channel.costs(*self._at_their_worst(addresses, now))
        return "a link is about to fail" if inf in along(costs, [*range(len(costs))]) else None

    def _at_their_worst(self, addresses: list[int], now: float) -> tuple[Array, Array]:
        """Each link's longest length and its greatest loss to aiming, in the next seconds.

        A short link is not a safe one: a metre of GPS error is a wide angle there.
        """
        metres = self._fleet.apart(addresses, now + LOOKS_AHEAD_S)
        error_m = self._ring_settings.position_error_m
        return metres.max(0), self._channel.misaim_db(metres.min(0), error_m)

    def _bar_dead_links(self, addresses: list[int], now: float) -> bool:
        """If no link works at all, the fault is in none of them."""
        hearing, found = [self._hears(each, now) for each in addresses], False
        for place, address in enumerate(addresses):
            if hearing[place] is not False or hearing[place - 1] is None or not any(hearing):
                self._trusted_at[address] = now
            elif now - self._trusted_at[address] > DEAD_AFTER_S:
                self._fleet.bar(addresses[place - 1], address, now)
                found = True
        return found

    def _review(self, trouble: str | None, now: float) -> None:
        self._review_at = now + REVIEW_EVERY_S
        able = self._fleet.able(self._addresses, now)
        worst = self._at_their_worst(able, now)
        costs = self._channel.costs(*worst)
        costs[self._fleet.barred(able)] = inf
        best = largest_ring(costs, self._ring_settings.objective, local_search)
        if not trouble and len(best) > len(self._members):
            trouble = "a drone has joined" if self._members else "the first plan"
        elif not trouble and best and len(best) == len(self._members):
            rates = self._channel.rate_gbps(*worst)
            present = along(rates, [*map(able.index, self._addresses)]).min()
            if along(rates, best).min() > present * (1 + self._ring_settings.least_gain):
                trouble = "a better ring"
        if trouble:
            self._members = [self._fleet.member(able[each]) for each in best]
            self._epoch, self._reason = (self._epoch[0], self._epoch[1] + 1), trouble
            self._trusted_at, self._sent_at = dict.fromkeys(self._addresses, now), -inf
