"""Reasons why no ring can exist, found without searching for one."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fanetd.topology.rings import groups

MOST_NAMED = 12


class Obstacle(Struct, frozen=True):
    out_of_reach: list[int]
    reason: str
    """With `{}` for those drones, and `{through}` for the one that they depend on."""
    through: int = 0
    is_proof: bool = True

    def explain(self, names: Sequence[str]) -> str:
        listed = ", ".join(names[each] for each in self.out_of_reach[:MOST_NAMED])
        if (more := len(self.out_of_reach) - MOST_NAMED) > 0:
            listed += f" and {more} more"
        return self.reason.format(listed, through=names[self.through])


def find_obstacle(linked: NDArray[np.bool_]) -> Obstacle | None:
    """None does not promise a ring: that question is as hard as finding it."""
    if apart := _outside_largest(linked):
        return Obstacle(apart, "{} cannot reach the rest of the swarm")
    if len(linked) < 3:
        return None
    if len(lonely := (linked.sum(1) < 2).nonzero()[0]):
        return Obstacle(lonely.tolist(), "{} can reach only one other drone, and a ring needs two")
    if (through := _sole_relay(linked)) is not None:
        without = linked.copy()
        without[through] = without[:, through] = False
        beyond = [each for each in _outside_largest(without) if each != through]
        return Obstacle(beyond, "{} can reach the rest only through {through}", through)
    return None


def _outside_largest(linked: NDArray[np.bool_]) -> list[int]:
    return sorted(drone for group in groups(linked)[1:] for drone in group)


def _sole_relay(linked: NDArray[np.bool_]) -> int | None:
    """A drone whose loss would split a connected swarm, by Hopcroft and Tarjan's search."""
    depths, lowest = np.full(len(linked), -1), np.zeros(len(linked), int)
    depths[0], path = 0, [0]
    while True:
        drone = path[-1]
        if (unseen := linked[drone] & (depths < 0)).any():
            child = int(unseen.argmax())
            depths[child] = lowest[child] = len(path)
            path.append(child)
            continue
        path.pop()
        if len(path) == 1:
            return 0 if (depths < 0).any() else None
        lowest[drone] = min(lowest[drone], depths[linked[drone]].min())
        if lowest[drone] >= depths[path[-1]]:
            return path[-1]
        lowest[path[-1]] = min(lowest[path[-1]], lowest[drone])
