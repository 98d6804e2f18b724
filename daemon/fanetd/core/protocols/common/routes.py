"""For a protocol that works out its whole routing table at once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fanetd.core.links.link import Link

if TYPE_CHECKING:
    from fanetd.core.node import Node


def replace_routes(node: Node, next_hops: Mapping[int, Link | None]) -> None:
    """Routes to all other destinations are withdrawn."""
    for destination in [*node.routes.keys() - next_hops.keys(), *next_hops]:
        node.set_route(destination, next_hops.get(destination))
