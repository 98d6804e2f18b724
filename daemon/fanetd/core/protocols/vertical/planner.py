"""From a survey to roles and next hops: the three distributed controllers and the central one.

Each plane's controller forms its clusters and their gateways. The central controller, which
holds the long-lived data, joins the planes by vertical gateways. Without it, each plane still
has routes of its own.
"""

from enum import IntEnum

import numpy as np
from msgspec import Struct

from fanetd.core.protocols.vertical.choosers import Chooser
from fanetd.core.protocols.vertical.clusters import NO_HEAD, PlaneController
from fanetd.core.protocols.vertical.gateways import gateway_links, vertical_links
from fanetd.core.protocols.vertical.graph import Graph
from fanetd.core.protocols.vertical.settings import PLANES
from fanetd.core.protocols.vertical.survey import Places, Survey

NO_HOP = -1


class Duty(IntEnum):
    MEMBER = 0
    GATEWAY = 1
    VERTICAL_GATEWAY = 2
    HEAD = 3

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


class Layout(Struct, frozen=True):
    heads: Places
    duties: Places
    graph: Graph


class Planner:
    def __init__(self) -> None:
        self._planes = [PlaneController(plane) for plane in range(len(PLANES))]

    def lay_out(self, survey: Survey, central: bool = True) -> Layout:
        heads, links = np.full(len(survey.ids), NO_HEAD), survey.links
        for controller in self._planes:
            controller.cluster(survey, heads)
        is_head = heads == np.arange(len(heads))
        in_plane = survey.plane[links.a] == survey.plane[links.b]
        allowed = heads[links.a] == heads[links.b]
        allowed |= is_head[links.a] & is_head[links.b] & (in_plane | central)
        duties = np.full(len(heads), Duty.MEMBER)
        for duty, chosen in (
            (Duty.GATEWAY, gateway_links(links, heads, in_plane)),
            (Duty.VERTICAL_GATEWAY, vertical_links(links, heads, ~in_plane & central)),
        ):
            allowed[chosen] = True
            duties[links.a[chosen]] = duties[links.b[chosen]] = duty
        duties[is_head] = Duty.HEAD
        return Layout(heads, duties, Graph(survey, links.take(allowed)))


def next_hops(chooser: Chooser, at: Places, to: Places) -> tuple[Places, Places]:
    """For each pair, the next node and the link to it, or `NO_HOP`."""
    nodes, links = np.full((2, len(at)), NO_HOP)
    choices = chooser.graph.choices(at, to)
    if len(choices.node):
        best = choices.best(chooser.values(choices))
        asked = choices.question[best]
        nodes[asked], links[asked] = choices.node[best], choices.link[best]
    return nodes, links
