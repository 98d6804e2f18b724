"""Stands in for the disk under a courier."""

from fanetd.core.node import Node
from fanetd.core.outputs import Save
from fanetd.core.services.courier.ledger import Ranges
from fanetd.core.services.courier.parcels import Parcel


class MemoryDisk:
    """It writes at once, and outlasts a restart."""

    def __init__(self) -> None:
        self.parcels: dict[bytes, Parcel] = {}
        self.delivered: Ranges = {}

    def restore(self, node: Node, now: float) -> None:
        if node.courier:
            node.courier.restore(list(self.parcels.values()), self.delivered, now)

    def write(self, save: Save) -> None:
        for name in save.dropped:
            self.parcels.pop(name, None)
        self.parcels.update({each.name: each for each in save.kept})
        self.delivered.update(save.delivered)
