"""Each node's own public key, as the ground first heard it.

Any holder of the swarm key can claim any address. So a later, different key is never taken on
trust: it could be a lost drone asking for the next swarm key in another's name.
"""

from fanetd.core.wire.addresses import MAX_NODES
from fanetd.ground.logic.orders import is_node_key


class Roster:
    def __init__(self, known: dict[int, bytes]) -> None:
        self.known = dict(known)
        self.changed: dict[int, bytes] = {}

    def hear(self, address: int, key: bytes) -> None:
        if self.known.get(address) == key:
            self.changed.pop(address, None)
        elif not is_node_key(key):
            return
        elif address in self.known:
            self.changed[address] = key
        elif len(self.known) < MAX_NODES:
            self.known[address] = key

    def enrol(self, members: dict[int, bytes]) -> None:
        """The operator has confirmed exactly these."""
        self.known = dict(members)
        self.changed.clear()
