"""Decides whether a hello carries the whole table or only what has changed."""

from math import inf

import numpy as np

from fanetd.core.protocols.predictive.advert import PATH, Roster, pack_advert
from fanetd.core.protocols.predictive.routes import Plan

WHOLE_EVERY_S = 0.6
SMALLEST_ROSTER = 20  # below it, a table is small beside the frame that carries it
NOTABLE_CHANGE = 0.01  # of delivery


class Announcer:
    def __init__(self) -> None:
        self.news = 0
        self._whole_at = -inf

    def send_whole_next(self) -> None:
        self._whole_at = -inf

    def announce(self, plan: Plan, roster: Roster, own_place: int, room: int) -> bytes:
        nodes = len(roster.addresses)
        if nodes < SMALLEST_ROSTER:
            return pack_advert(self.news, roster, plan.table, room)
        if plan.time - self._whole_at < WHOLE_EVERY_S:
            # Updates add up, so that each makes good the loss of the one before.
            self._changed |= plan.table[PATH] != self._whole.table[PATH]
            self._changed |= abs(plan.delivery - self._whole.delivery) > NOTABLE_CHANGE
            only = bytes(self._changed.nonzero()[0].tolist())
            if 2 * len(only) < nodes:
                return pack_advert(self.news, roster, plan.table, room, only)
        self._whole_at = plan.time
        self._whole: Plan = plan
        self._changed: np.ndarray = np.arange(nodes) == own_place
        return pack_advert(self.news, roster, plan.table, room)
