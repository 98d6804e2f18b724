"""The generator and the critic, made small enough to train on a CPU."""

import torch
from torch import Tensor, nn

from fanetd.topology.solvers.wavegan import KIND

HEADS = 4
NEVER = 1e4  # taken from the log odds of a link that is missing
CRITIC_CHANNELS = (8, 16, 16)


class Generator(nn.Module):
    """From features (batch, drone, drone, feature) to log odds (batch, drone, drone).

    The paper's transposed convolutions have a kernel of 1 x 1 here, which is a linear layer on
    each link. So the drones' order and number do not matter, and a few thousand labels suffice.
    The last sigmoid is left to the caller, because onnxruntime's rounds small chances to zero.
    """

    def __init__(self, channels: int, layers: int) -> None:
        super().__init__()
        self.first = nn.Linear(len(KIND.features), channels)
        self.layers = nn.ModuleList(_Layer(channels) for _ in range(layers))
        self.last = nn.Linear(channels, 1)
        self.degree = nn.Parameter(torch.zeros(()))

    def forward(self, features: Tensor) -> Tensor:
        links = self.first(features).relu()
        drones = torch.zeros_like(links[:, 0]).repeat(1, 1, 2)
        for layer in self.layers:
            links, drones = layer(links, drones)
        odds = self.last(links).squeeze(-1) - NEVER * features[..., -1]
        # Measured against each end's other links, the map cannot fade to all zeros under L1.
        rivals = odds.logsumexp(-1, keepdim=True)
        relative: Tensor = odds - (rivals + rivals.transpose(1, 2)) / 2 + 2 + self.degree
        return relative


class _Layer(nn.Module):
    """Drones attend to each other as their links advise; then each link hears from its two ends."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        wide = 2 * channels
        self.attention = nn.Linear(wide, 3 * wide)
        self.advice = nn.Linear(channels, HEADS)
        self.gather = nn.Sequential(
            nn.Linear(wide + HEADS * channels, wide), nn.ReLU(), nn.Linear(wide, wide)
        )
        self.norm = nn.LayerNorm(wide)  # batch statistics would hold for one size of swarm only
        self.ends = nn.Linear(wide, channels)
        self.update = nn.Linear(channels, channels)
        self.out = nn.Linear(channels, channels, bias=False)

    def forward(self, links: Tensor, drones: Tensor) -> tuple[Tensor, Tensor]:
        batch, count, wide = drones.shape
        heads = self.attention(drones).reshape(batch, count, 3 * HEADS, -1).transpose(1, 2)
        query, key, value = heads.split(HEADS, 1)
        affinity = query @ key.transpose(2, 3) / wide**0.5
        weights = (affinity + 4 * self.advice(links).permute(0, 3, 1, 2)).softmax(-1)
        heard = (weights @ value).transpose(1, 2), weights.transpose(1, 2) @ links
        drones = self.norm(drones + self.gather(torch.cat([each.flatten(2) for each in heard], -1)))
        ends = self.ends(drones)
        change = self.out((self.update(links) + ends[:, None] + ends[:, :, None]).relu())
        return links + change, drones


class Critic(nn.Module):
    """Scores how like a best ring a map (batch, drone, drone) is.

    It has no batch normalisation, since the gradient penalty is on each sample alone.
    """

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.Sequential()
        for before, after in zip((1, *CRITIC_CHANNELS), CRITIC_CHANNELS, strict=False):
            self.convolutions.extend([nn.Conv2d(before, after, 3, 2, 1), nn.LeakyReLU(0.2)])
        self.attention = nn.Linear(CRITIC_CHANNELS[-1], 3 * CRITIC_CHANNELS[-1])
        self.last = nn.Linear(CRITIC_CHANNELS[-1], 1)

    def forward(self, maps: Tensor) -> Tensor:
        patches = self.convolutions(maps[:, None]).flatten(2).transpose(1, 2)
        query, key, value = self.attention(patches).chunk(3, -1)
        weights = (query @ key.transpose(1, 2) / key.shape[-1] ** 0.5).softmax(-1)
        scores: Tensor = self.last(patches + weights @ value).mean((1, 2))
        return scores
