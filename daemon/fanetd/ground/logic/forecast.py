"""Who is about to be cut off from the ground.

Each node is flown along its own predicted path, and two nodes are linked while they are within
the range that the swarm has learned. What the nodes report now overrules geometry: a pair in
range with no link is blocked, and a link to a node with no position is taken to last.
"""

from statistics import median

import numpy as np
from numpy.typing import NDArray

from fanetd.ground.logic.report import MAX_LINKS
from fanetd.ground.logic.sighting import Array, Sighting

Mask = NDArray[np.bool_]

HORIZON_S = 15
AHEAD_S = np.arange(HORIZON_S + 1.0)
USABLE_PERCENT = 50
CLEARLY_BEYOND = 1.1
UNSEEN_REACH = 1.1  # the longest link in use is seldom at the very limit
WELL_INSIDE = 0.8  # nearer the edge, a missing link may only be a new one


def learned_range(nodes: dict[int, Sighting]) -> float | None:
    ranges = [each.report.range_m for each in nodes.values() if each.report.range_m]
    return median(ranges) if ranges else None


def forecast_cut_offs(nodes: dict[int, Sighting], ground: set[int], now: float) -> dict[int, int]:
    """Seconds until each node has no path to the ground, for those within the horizon."""
    if not (reach := learned_range(nodes)) or not ground & nodes.keys():
        return {}
    places = np.stack([each.places(now + AHEAD_S) for each in nodes.values()], axis=1)
    reaches = _reaches(nodes, _distances(places[0]), reach)
    is_ground = np.array([address in ground for address in nodes])
    cut_offs: dict[int, int] = {}
    for seconds, then in enumerate(places):
        connected = _spread(is_ground, np.nan_to_num(_distances(then)) < reaches)
        for address, is_connected in zip(nodes, connected, strict=True):
            if not is_connected:
                cut_offs.setdefault(address, seconds)
    return cut_offs


def _distances(places: Array) -> Array:
    distances: Array = np.linalg.norm(places[:, None] - places[None], axis=2)
    return distances


def _reaches(nodes: dict[int, Sighting], distances: Array, reach: float) -> Array:
    """Per pair, the distance within which it has a link."""
    usable = np.array(
        [
            [peer in each.links and each.links[peer].delivery >= USABLE_PERCENT for peer in nodes]
            for each in nodes.values()
        ]
    )
    usable |= usable.T
    reach = _with_retries(reach, distances, usable)
    listed_all = np.array([len(each.links) < MAX_LINKS for each in nodes.values()])
    blocked = (distances < WELL_INSIDE * reach) & (listed_all[:, None] | listed_all[None])
    missing = np.where(blocked | np.isnan(distances), 0.0, reach)
    return np.where(usable, np.fmax(reach, distances + 1), missing)


def _with_retries(reach: float, distances: Array, usable: Mask) -> float:
    """The learned range is for one attempt. Where the signal fades, retries carry far beyond it,
    and the distance that best parts today's usable links from the rest shows how far.
    """
    beyond = distances > reach * CLEARLY_BEYOND
    order = np.argsort(distances[beyond])
    votes = np.where(usable[beyond][order], 1, -1).cumsum()
    if not len(votes) or votes.max() <= 0:
        return reach
    return float(distances[beyond][order][votes.argmax()]) * UNSEEN_REACH


def _spread(reached: Mask, links: Mask) -> Mask:
    while ((grown := reached | links[reached].any(axis=0)) != reached).any():
        reached = grown
    return reached
