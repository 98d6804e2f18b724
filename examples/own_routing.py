"""A policy and a protocol of your own. Each runs in the simulator, the lab and the daemon:

fanetd sim --policy examples/own_routing.py:FewestHops
fanetd lab chain --router examples/own_routing.py:DistanceVector
"""

import struct

import numpy as np

from fanetd.core.policies.base import Policy
from fanetd.core.protocols.base import Protocol
from fanetd.core.wire.sections import BadFrame


class FewestHops(Policy):
    """Of the hops that `predictive` holds safe, the shortest path that mostly delivers."""

    def score(self, candidates):
        return (
            candidates.hops + np.where(candidates.path_cost < 0.1, 0, 100) - candidates.current / 2
        )


class DistanceVector(Protocol):
    """Hop counts with split horizon, over fanetd's sealed hellos and measured links."""

    name = "distance-vector"
    ROUTE = struct.Struct("!IIB")  # destination, next hop, hops
    TOO_FAR = 8

    def __init__(self, node):
        super().__init__(node)
        self.heard = {}

    def on_hello(self, link, payload, now):
        if len(payload) % self.ROUTE.size:
            raise BadFrame("malformed")
        routes = self.ROUTE.iter_unpack(payload)
        self.heard[link] = {to: hops for to, via, hops in routes if via != self.node.address}

    def hello(self, room, now):
        best = {}
        for link in self.node.usable_links(now):
            offers = self.heard.get(link, {}) | {link.address: 0}
            for to, hops in offers.items():
                if link.delivery_ahead > 0.5 and hops < best.get(to, (self.TOO_FAR,))[0]:
                    best[to] = hops, link
        for to in [*self.node.routes, *best]:
            self.node.set_route(to, best[to][1] if to in best else None)
        routes = [self.ROUTE.pack(to, link.address, hops + 1) for to, (hops, link) in best.items()]
        return b"".join(routes[: room // self.ROUTE.size])
