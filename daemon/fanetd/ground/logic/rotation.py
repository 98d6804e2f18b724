"""Changes the swarm key in three steps, each begun only when every member has taken the last.

Members are then never more than a step apart, and each accepts what the others seal with. So
no frame is lost, and a drone that misses a step only makes the rest wait. The same holds for a
rotation that starts from the middle of an abandoned one.
"""

from random import Random

from fanetd.ground.logic import orders
from fanetd.ground.logic.report import KeyReport

STEPS = ("accept the new key", "seal with the new key", "forget the old key")


def rings_towards(new: bytes, old: list[bytes]) -> list[list[bytes]]:
    return [[*old, new], [new, *old], [new]]


class Rotation:
    def __init__(
        self,
        old: list[bytes],
        members: dict[int, bytes],
        ground_secret: bytes,
        allow_unsaved: bool,
        rng: Random,
    ) -> None:
        """`members` maps each address to that node's public key."""
        self.old = old
        self.members = members
        self.step = 0
        self.is_done = False
        self.waiting = dict.fromkeys(members, "no answer yet")
        self._rings = rings_towards(rng.randbytes(len(old[0])), old)
        self._ground_secret, self._allow_unsaved, self._rng = ground_secret, allow_unsaved, rng

    @property
    def keys(self) -> list[bytes]:
        """What the ground holds, and every member is told to."""
        return self._rings[self.step]

    def has_shut_out(self, address: int) -> bool:
        return self.is_done and address not in self.members

    def hear(self, address: int, report: KeyReport) -> bytes:
        """The signed order that this node needs, or nothing."""
        if self.is_done or address not in self.members:
            return b""
        saved, unsaved = (orders.prove_keys(self.keys, address, each) for each in (True, False))
        if report.proof == saved or (report.proof == unsaved and self._allow_unsaved):
            self.waiting.pop(address, None)
            self._advance()
        elif report.proof == unsaved:
            self.waiting[address] = "it cannot save keys, so a reboot would cut it off"
        else:
            self.waiting[address] = "it has not obeyed yet"
            order = orders.encrypt_keys(self.keys, self.members[address], self._rng)
            return orders.sign(order, address, report.ticket, self._ground_secret)
        return b""

    def _advance(self) -> None:
        if self.waiting:
            return
        if self.step + 1 < len(STEPS):
            self.step += 1
            self.waiting = dict.fromkeys(self.members, "no answer yet")
        else:
            self.is_done, self._ground_secret = True, b""
