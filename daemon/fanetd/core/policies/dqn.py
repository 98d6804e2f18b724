"""Prices each safe candidate with a trained network, all in one batch."""

from typing import ClassVar

import numpy as np

from fanetd.core.model import ModelKind
from fanetd.core.policies.base import Candidates, Matrix
from fanetd.core.policies.features import NEXT_HOP, describe
from fanetd.core.policies.formula import Formula


class Dqn(Formula):
    """With no model, it is the formula."""

    model_kind: ClassVar[ModelKind | None] = NEXT_HOP
    reads_vitals = True

    def reprice(self, candidates: Candidates) -> Matrix | None:
        safe = (candidates.path_cost < np.inf).ravel().nonzero()[0]
        if self.node.model is None or not len(safe):
            return super().reprice(candidates)
        costs = candidates.path_cost.copy()
        costs.put(safe, self.node.model.run(describe(self.node, candidates, safe)))
        return costs
