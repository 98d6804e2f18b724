"""The values of `--policy`. Each names the chooser that the controller plans with."""

from typing import ClassVar

from fanetd.core.policies.base import Candidates, Matrix, Policy
from fanetd.core.protocols.vertical import choosers


class VerticalPolicy(Policy):
    chooser: ClassVar[type[choosers.Chooser]]

    def __init_subclass__(cls) -> None:
        cls.controller_model_kind = cls.chooser.model_kind

    def score(self, candidates: Candidates) -> Matrix:
        """Nothing is chosen on board."""
        return candidates.path_cost


class Dqn(VerticalPolicy):
    chooser = choosers.Dqn


class Table(VerticalPolicy):
    chooser = choosers.Table


class AtRandom(VerticalPolicy):
    chooser = choosers.AtRandom


class Optimal(VerticalPolicy):
    chooser = choosers.Optimal


class Shortest(VerticalPolicy):
    chooser = choosers.Shortest
