"""The network behind the `dqn` policy."""

import torch
from torch import nn

from fanetd.core.policies.features import COST_CENTRE, COST_FLOOR, COST_SPREAD, NEXT_HOP

HIDDEN = 48
FIRST_TOLL = 0.001
_OFFERED, _LINK_COST = map(NEXT_HOP.features.index, ("offered_cost", "link_cost"))


class Cost(nn.Module):
    """What flies: the neighbour's offer, plus the hop's cost by the formula times a learned factor,
    plus a learned toll.

    So it starts out as the formula, and a path is always dearer than its own tail.
    """

    def __init__(self) -> None:
        super().__init__()
        last = nn.Linear(HIDDEN, 2)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        first, second = nn.Linear(len(NEXT_HOP.features), HIDDEN), nn.Linear(HIDDEN, HIDDEN)
        self.layers = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        offered, link = rows[:, _OFFERED : _OFFERED + 1], rows[:, _LINK_COST : _LINK_COST + 1]
        offered = torch.exp(offered * COST_SPREAD + COST_CENTRE) - COST_FLOOR
        log_factor, log_toll = self.layers(rows).clamp(-6, 6).split(1, 1)
        hop = torch.exp(link * COST_SPREAD + COST_CENTRE + log_factor)
        return offered.relu() + hop + FIRST_TOLL * torch.exp(log_toll)


class Value(nn.Module):
    """What learns: Q, which is the chance of delivery less prices. A cost is -ln Q."""

    def __init__(self) -> None:
        super().__init__()
        self.cost = Cost()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.exp(-self.cost(rows))
