"""The distributed controller of one plane: it elects heads, and merges and splits clusters."""

from itertools import pairwise

import numpy as np

from fanetd.core.protocols.vertical.survey import Links, Places, Survey

MOST_MEMBERS = 20
MERGE_AFTER_S = 5.0
NO_HEAD = -1


class PlaneController:
    """It reads only short-lived data: who hears whom in its plane, and from how far."""

    def __init__(self, plane: int) -> None:
        self.plane = plane
        self._sizes: dict[int, int] = {}
        """The nodes in each cluster of the last survey, by its head's id."""
        self._adjacent_since: dict[tuple[int, int], float] = {}

    def cluster(self, survey: Survey, heads: Places) -> None:
        """Fill in `heads` for this plane's nodes. A head's head is itself."""
        inside = survey.plane == self.plane
        links = survey.links.take(inside[survey.links.a] & inside[survey.links.b])
        degree = np.bincount(np.concatenate([links.a, links.b]), minlength=len(inside))
        is_head = inside & np.isin(survey.ids, list(self._sizes))
        is_head[self._merged_away(survey, links.take(is_head[links.a] & is_head[links.b]))] = False
        heads[is_head] = np.flatnonzero(is_head)
        _join_nearest(links, heads)
        # A full cluster turns nodes away, and they form their own: that is a split.
        if (homeless := inside & (heads == NO_HEAD)).any():
            among_them = links.take(homeless[links.a] & homeless[links.b])
            by_degree = np.flatnonzero(homeless)[np.argsort(-degree[homeless], kind="stable")]
            _elect(among_them, by_degree, heads)
        ids, sizes = np.unique(survey.ids[heads[inside]], return_counts=True)
        self._sizes = dict(zip(ids.tolist(), sizes.tolist(), strict=True))

    def _merged_away(self, survey: Survey, between_heads: Links) -> list[int]:
        """Of two heads that have stayed in range, the one with the smaller cluster resigns."""
        ends = np.sort([between_heads.a, between_heads.b], axis=0)
        self._adjacent_since = {
            (a, b): self._adjacent_since.get((a, b), survey.time)
            for a, b in zip(*survey.ids[ends].tolist(), strict=True)
        }
        sizes, resigned = dict(self._sizes), []
        for (a, b), since in self._adjacent_since.items():
            is_due = survey.time - since >= MERGE_AFTER_S and a in sizes and b in sizes
            if is_due and sizes[a] + sizes[b] <= MOST_MEMBERS + 1:
                stays, goes = (a, b) if sizes[a] >= sizes[b] else (b, a)
                sizes[stays] += sizes.pop(goes)
                resigned.append(int(np.searchsorted(survey.ids, goes)))
        return resigned


def _join_nearest(links: Links, heads: Places) -> None:
    """Each node without a head takes the nearest one that has room."""
    is_head = heads == np.arange(len(heads))
    links = links.take(is_head[links.a] != is_head[links.b])
    links = links.take(np.argsort(links.length, kind="stable"))
    offering = np.where(is_head[links.a], links.a, links.b)
    chosen, members = heads.tolist(), [0] * len(heads)
    for head, node in zip(offering.tolist(), (links.a + links.b - offering).tolist(), strict=True):
        if chosen[node] == NO_HEAD and members[head] < MOST_MEMBERS:
            chosen[node] = head
            members[head] += 1
    heads[:] = chosen


def _elect(links: Links, by_degree: Places, heads: Places) -> None:
    """In this order, each node without a head becomes one, and takes its nearest neighbours."""
    near, far = np.concatenate([links.a, links.b]), np.concatenate([links.b, links.a])
    order = np.lexsort((np.tile(links.length, 2), near))
    spans = list(pairwise(np.searchsorted(near[order], np.arange(len(heads) + 1)).tolist()))
    for node in by_degree.tolist():
        if heads[node] == NO_HEAD:
            neighbours = far[order[slice(*spans[node])]]
            heads[neighbours[heads[neighbours] == NO_HEAD][:MOST_MEMBERS]] = heads[node] = node
    _move_to_nearer_heads(links, heads)


def _move_to_nearer_heads(links: Links, heads: Places) -> None:
    """A head that was elected later may be nearer. If nobody is left out by it, members move."""
    nodes = np.union1d(links.a, links.b)
    nearest = heads.copy()
    nearest[nodes[heads[nodes] != nodes]] = NO_HEAD
    _join_nearest(links, nearest)
    if (nearest[nodes] != NO_HEAD).all():
        heads[:] = nearest
