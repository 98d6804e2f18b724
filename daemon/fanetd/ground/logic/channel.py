"""A sealed conversation between one node and the ground, over a broker that neither trusts.

It is the mesh's own gate under keys of its own, so replayed and delayed messages are refused
with neither a wall clock nor a disk.
"""

from random import Random

from fanetd.core.wire.envelope import KEY_BYTES, derive_key
from fanetd.core.wire.gate import GREETING, Gate
from fanetd.core.wire.sections import GREETINGS, MESSAGE, BadFrame

GROUND = 0
MAX_MESSAGE_BYTES = 4000
MAX_PAYLOAD_BYTES = 4200


class Channel:
    def __init__(self, keys: list[bytes], own: int, peer: int, rng: Random, now: float) -> None:
        self.owes_greeting = False
        self._keys, self._peer = keys, peer
        self._gate = Gate(_channel_keys(keys), own, rng, now)

    def set_keys(self, keys: list[bytes]) -> None:
        if keys != self._keys:
            self._keys = keys
            self._gate.set_keys(_channel_keys(keys))

    def open(self, payload: bytes, now: float) -> bytes:
        """The message, which is empty in a bare greeting. Raises BadFrame unless it is fresh."""
        if len(payload) > MAX_PAYLOAD_BYTES:
            raise BadFrame("too_long")
        try:
            message = self._gate.open(payload, self._peer, now).get(MESSAGE, b"")
        except BadFrame as refusal:
            self.owes_greeting |= refusal.args[0] in ("unproven", "delayed")
            raise
        self.owes_greeting |= self._gate.greeting_is_urgent
        return message

    def seal(self, message: bytes, now: float) -> bytes:
        self.owes_greeting = False
        sections = {MESSAGE: message}
        if greetings := self._gate.take_greetings(4 * GREETING.size, now):
            sections[GREETINGS] = greetings
        return self._gate.seal(sections, self._peer, now)


def _channel_keys(keys: list[bytes]) -> list[bytes]:
    return [derive_key(key, b"ground channel", KEY_BYTES) for key in keys]
