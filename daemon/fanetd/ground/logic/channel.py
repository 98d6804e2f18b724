"""A sealed conversation between one node and the ground, over a broker that neither trusts.

It is the mesh's own gate under keys of its own, so replayed and delayed messages are refused
with neither a wall clock nor a disk.
"""

from random import Random

from fanetd.core.wire.envelope import KEY_BYTES, derive_key
from fanetd.core.wire.gate import GREETING, Gate
from fanetd.core.wire.sections import GREETINGS, MESSAGE

GROUND = 0


class Channel:
    def __init__(self, keys: list[bytes], own: int, peer: int, rng: Random, now: float) -> None:
        self._peer = peer
        self._gate = Gate(_channel_keys(keys), own, rng, now)

    def set_keys(self, keys: list[bytes]) -> None:
        self._gate.set_keys(_channel_keys(keys))

    def open(self, payload: bytes, now: float) -> bytes:
        """The message, which is empty in a bare greeting. Raises BadFrame unless it is fresh."""
        return self._gate.open(payload, self._peer, now).get(MESSAGE, b"")

    @property
    def owes_greeting(self) -> bool:
        return self._gate.greeting_is_urgent

    def seal(self, message: bytes, now: float) -> bytes:
        sections = {MESSAGE: message}
        if greetings := self._gate.take_greetings(4 * GREETING.size, now):
            sections[GREETINGS] = greetings
        return self._gate.seal(sections, self._peer, now)


def _channel_keys(keys: list[bytes]) -> list[bytes]:
    return [derive_key(key, b"ground channel", KEY_BYTES) for key in keys]
