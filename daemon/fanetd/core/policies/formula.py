"""The default policy: the path that is predicted to lose the least."""

import numpy as np

from fanetd.core.links.pricing import TRANSMISSION_COST
from fanetd.core.policies.base import Candidates, Matrix, Policy

# Every change risks a brief loop, so a rival must be clearly better than the current hop. The
# allowance is on a path's risk only. On its length too, detours would compound hop by hop.
LOYALTY_SHARE = 0.25
LOYALTY_COST = 0.003
_BY_HOPS = LOYALTY_SHARE * TRANSMISSION_COST * np.arange(1, 257) - LOYALTY_COST
# A node that is running out asks more for relaying, so it is spared where there is another way.
# It goes by time and not by charge, or late in every flight all paths would be cut short.
TOLL_S, SPARED_WITHIN_S, DEAREST_TOLL = 5.0, 300.0, 0.3


class Formula(Policy):
    def reprice(self, candidates: Candidates) -> Matrix | None:
        left = self.node.vitals.seconds_left(candidates.now)
        if left >= SPARED_WITHIN_S:
            return None
        return candidates.path_cost + min(DEAREST_TOLL, TOLL_S / left - TOLL_S / SPARED_WITHIN_S)

    def score(self, candidates: Candidates) -> Matrix:
        cost = candidates.path_cost
        loyal = cost * (1 - LOYALTY_SHARE) + _BY_HOPS.take(candidates.hops)
        return np.where(candidates.current, loyal, cost)
