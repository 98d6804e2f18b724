"""The default policy: the path that is predicted to lose the least."""

import numpy as np

from fanetd.core.links.pricing import TRANSMISSION_COST
from fanetd.core.policies.base import Candidates, Matrix, Policy

# Every change risks a brief loop, so a rival must be clearly better than the current hop. The
# allowance is on a path's risk only. On its length too, detours would compound hop by hop.
LOYALTY_SHARE = 0.25
LOYALTY_COST = 0.003
_BY_HOPS = LOYALTY_SHARE * TRANSMISSION_COST * np.arange(1, 257) - LOYALTY_COST
# A node with a low battery asks more for relaying, so it is spared where another way is as good.
# The toll is small, since late in a flight every battery is low.
LOW_BATTERY, EMPTY_TOLL = 0.5, 0.05


class Formula(Policy):
    def reprice(self, candidates: Candidates) -> Matrix | None:
        lack = 1 - self.node.vitals.battery / LOW_BATTERY
        return candidates.path_cost + EMPTY_TOLL * lack**2 if lack > 0 else None

    def score(self, candidates: Candidates) -> Matrix:
        cost = candidates.path_cost
        loyal = cost * (1 - LOYALTY_SHARE) + _BY_HOPS.take(candidates.hops)
        return np.where(candidates.current, loyal, cost)
