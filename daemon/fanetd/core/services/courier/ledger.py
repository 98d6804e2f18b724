"""The names of the parcels that the depot has delivered.

A copy can turn up at any time, since its lifetime stands still while its carrier is switched off.
So names are not forgotten with age. Each run of a daemon counts its parcels, which lets millions of
names be kept as a few ranges.
"""

from bisect import bisect_right

from fanetd.core.services.courier.parcels import RUN_BYTES

MOST_RUNS = 1024
MOST_RANGES = 4096

Ranges = dict[bytes, list[int]]
"""By run, the longest unused first: the first count of each range, and the one after its last."""


class Ledger:
    def __init__(self, ranges: Ranges) -> None:
        self._ranges = {run: list(edges) for run, edges in ranges.items()}
        self._changed: dict[bytes, None] = {}

    def __contains__(self, name: bytes) -> bool:
        edges = self._ranges.get(name[:RUN_BYTES], [])
        return bisect_right(edges, int.from_bytes(name[RUN_BYTES:])) % 2 == 1

    def add(self, name: bytes) -> None:
        if name in self:
            return
        run, count = name[:RUN_BYTES], int.from_bytes(name[RUN_BYTES:])
        edges = self._ranges[run] = self._ranges.pop(run, [])
        at = bisect_right(edges, count)
        edges[at:at] = count, count + 1
        for joint in (at + 1, at - 1):
            if 0 < joint < len(edges) - 1 and edges[joint] == edges[joint + 1]:
                del edges[joint : joint + 2]
        if len(edges) > 2 * MOST_RANGES:
            del edges[1:3]  # the oldest gap is given up
        self._changed[run] = None
        if len(self._ranges) > MOST_RUNS:
            del self._ranges[oldest := next(iter(self._ranges))]
            self._changed[oldest] = None

    def take_changes(self) -> Ranges:
        """A run that has been forgotten has no ranges."""
        changed, self._changed = self._changed, {}
        return {run: list(self._ranges.get(run, [])) for run in changed}
