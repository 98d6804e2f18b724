"""The bound for carried traffic: what copying every packet to everyone it meets would deliver."""

import numpy as np

from fanetd_sitl.world.channel import Array

FAINTEST_LINK = 0.05  # a courier tries again and again


class Reach:
    def __init__(self, nodes: int) -> None:
        # A quarter of a second to import, which flights with no carried traffic never pay.
        from scipy.sparse.csgraph import connected_components

        self._find_groups = connected_components
        self._newest = np.full((nodes, nodes), -np.inf)
        """[holder, source]: the latest moment from which a packet could have come this far."""
        self._links = b""

    def spread(self, delivery: Array, until: float) -> None:
        """These links last until then, and packets cross any number of them meanwhile."""
        links = delivery >= FAINTEST_LINK
        if (packed := links.tobytes()) != self._links:
            self._links, self._group = packed, self._find_groups(links, directed=False)[1]
            self._order = self._group.argsort()
            self._starts = np.unique(self._group[self._order], return_index=True)[1]
        np.fill_diagonal(self._newest, until)
        self._newest = np.maximum.reduceat(self._newest[self._order], self._starts)[self._group]

    def could_have_arrived(self, source: int, sink: int, sent_at: float) -> bool:
        return bool(self._newest[sink, source] > sent_at)
