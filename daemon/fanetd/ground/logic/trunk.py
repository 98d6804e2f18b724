"""Reports and orders between the tree's root and the ground station, sealed for the broker."""

from random import Random

from fanetd.core.wire import pieces
from fanetd.core.wire.envelope import KEY_BYTES, derive_key
from fanetd.core.wire.pieces import Joiner, Piece
from fanetd.ground.logic.channel import MAX_MESSAGE_BYTES, Channel

SIGN_OF_LIFE_EVERY_S = 1.0
SILENT_AFTER_S = 3.5


class Trunk:
    """Either end. The root sends a sign of life each second, and the station answers it."""

    def __init__(self, keys: list[bytes], own: int, peer: int, rng: Random, now: float) -> None:
        self._swarm_keys = keys
        self._channel = Channel(_trunk_keys(keys), own, peer, rng, now)
        self._joiner = Joiner()
        self._serial = rng.getrandbits(31)
        self._heard_at: float | None = None

    @property
    def owes_greeting(self) -> bool:
        return self._channel.owes_greeting

    def is_up(self, now: float) -> bool:
        return self._heard_at is not None and now - self._heard_at < SILENT_AFTER_S

    def set_keys(self, keys: list[bytes]) -> None:
        if keys != self._swarm_keys:
            self._swarm_keys = keys
            self._channel.set_keys(_trunk_keys(keys))

    def sign_of_life(self, now: float) -> bytes:
        return self._channel.seal(b"", now)

    def seal(self, way: int, topic: int, node: int, payload: bytes, now: float) -> list[bytes]:
        self._serial = (self._serial + 1) % 2**32
        cut = pieces.cut(way, topic, node, self._serial, payload, MAX_MESSAGE_BYTES)
        return [self._channel.seal(piece.pack(), now) for piece in cut]

    def open(self, sealed: bytes, now: float) -> Piece | None:
        """None for a sign of life. Raises BadFrame unless the message is fresh."""
        message = self._channel.open(sealed, now)
        self._heard_at = now
        return pieces.unpack_piece(message) if message else None

    def join(self, piece: Piece, now: float) -> bytes | None:
        return self._joiner.add(piece, now)


def _trunk_keys(keys: list[bytes]) -> list[bytes]:
    """Its own, so that a broker cannot pass its messages off as those of the map."""
    return [derive_key(key, b"trunk", KEY_BYTES) for key in keys]
