"""The default policy: the path that is predicted to lose the least."""

import numpy as np

from fanetd.core.policies.base import Candidates, Matrix, Policy

# Every change risks a brief loop, so a rival must be clearly better than the current hop.
LOYALTY_SHARE = 0.25
LOYALTY_COST = 0.002


class Formula(Policy):
    def score(self, candidates: Candidates) -> Matrix:
        cost = candidates.path_cost
        return np.where(candidates.current, cost * (1 - LOYALTY_SHARE) - LOYALTY_COST, cost)
