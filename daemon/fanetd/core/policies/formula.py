"""The default policy: the path that is predicted to lose the least."""

import numpy as np

from fanetd.core.links.pricing import TRANSMISSION_COST
from fanetd.core.policies.base import Candidates, Matrix, Policy

# Every change risks a brief loop, so a rival must be clearly better than the current hop. The
# allowance is on a path's risk only. On its length too, detours would compound hop by hop.
LOYALTY_SHARE = 0.25
LOYALTY_COST = 0.003
_BY_HOPS = LOYALTY_SHARE * TRANSMISSION_COST * np.arange(1, 257) - LOYALTY_COST


class Formula(Policy):
    def score(self, candidates: Candidates) -> Matrix:
        cost = candidates.path_cost
        loyal = cost * (1 - LOYALTY_SHARE) + _BY_HOPS.take(candidates.hops)
        return np.where(candidates.current, loyal, cost)
