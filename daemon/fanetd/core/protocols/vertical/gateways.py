"""Chooses the one link that joins each pair of adjacent clusters."""

import numpy as np

from fanetd.core.protocols.vertical.survey import EPOCH_S, Links, Mask, Places


def gateway_links(links: Links, heads: Places, among: Mask) -> Places:
    """Within a plane: the fewest nodes between the heads, of the links that outlast the plan."""
    found = np.flatnonzero(among & (heads[links.a] != heads[links.b]))
    a, b, expiry = links.a[found], links.b[found], links.expiry[found]
    between = (heads[a] != a).astype(int) + (heads[b] != b)
    rank = np.where(expiry > EPOCH_S, between, 3) - expiry / (expiry.max(initial=0) + 1)
    return found[_best_per_pair(heads[a], heads[b], rank)]


def vertical_links(links: Links, heads: Places, among: Mask) -> Places:
    """Between planes: the link that lasts longest."""
    found = np.flatnonzero(among)
    return found[_best_per_pair(heads[links.a[found]], heads[links.b[found]], -links.expiry[found])]


def _best_per_pair(a: Places, b: Places, rank: np.ndarray) -> Places:
    """For each unordered pair, the first place of its lowest rank."""
    width = max(a.max(initial=0), b.max(initial=0)) + 1
    pair = np.minimum(a, b) * width + np.maximum(a, b)
    lowest = np.full(width * width, np.inf, rank.dtype)
    np.minimum.at(lowest, pair, rank)
    best = np.flatnonzero(rank == lowest[pair])
    return best[np.unique(pair[best], return_index=True)[1]]
