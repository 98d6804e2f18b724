"""The best that any router could do, knowing every link."""

import numpy as np
from numpy.typing import NDArray

from fanetd_sitl.world.channel import Array


def best_delivery(links: Array) -> Array:
    """For [tick, from, to] link deliveries, the delivery on the best path (Floyd-Warshall)."""
    best = links.copy()
    np.einsum("tnn->tn", best)[:] = 1
    through = np.empty_like(best)
    for relay in range(best.shape[1]):
        np.multiply(best[:, :, relay, None], best[:, None, relay, :], out=through)
        np.maximum(best, through, out=best)
    return best


def best_next_hops(links: Array) -> NDArray[np.intp]:
    """For one tick's links, the next hop [from, to] on the best path; -1 where there is none."""
    links = links * 0.999  # of equal paths the shorter wins, so there are no loops
    onward = best_delivery(links[None])[0]
    next_hops = np.array([(row[:, None] * onward).argmax(0) for row in links])
    return np.where(onward > 1e-3, next_hops, -1)
