"""Cuts a controller's reports and orders into pieces that fit a frame, and joins them again."""

import struct

from msgspec import Struct

from fanetd.core.wire.sections import BadFrame

UP, DOWN, FLOOD = range(3)
EVERYONE = 0
MAX_PAYLOAD_BYTES = 32_000
MAX_HOPS = 32
MAX_PIECES = 255
MAX_UNFINISHED = 256
UNFINISHED_LIFE_S = 3.0
HEADER = struct.Struct("!BBBIIBB")


class Piece(Struct, frozen=True, gc=False):
    way: int
    hops: int
    """How many it has made."""
    topic: int
    node: int
    """The author of a report, or whom an order is for."""
    serial: int
    index: int
    count: int
    content: bytes

    def pack(self) -> bytes:
        label = self.topic, self.node, self.serial, self.index, self.count
        return HEADER.pack(self.way, self.hops, *label) + self.content


def unpack_piece(packed: bytes) -> Piece:
    if len(packed) < HEADER.size:
        raise BadFrame("malformed")
    way, hops, topic, node, serial, index, count = HEADER.unpack_from(packed)
    if way > FLOOD or index >= count or hops >= MAX_HOPS:
        raise BadFrame("malformed")
    return Piece(way, hops, topic, node, serial, index, count, packed[HEADER.size :])


def check_size(payload: bytes) -> None:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ValueError(
            f"a report or order holds at most {MAX_PAYLOAD_BYTES} bytes, not {len(payload)}"
        )


def cut(way: int, topic: int, node: int, serial: int, payload: bytes, room: int) -> list[Piece]:
    """Pieces that pack into `room` bytes each."""
    check_size(payload)
    size = max(room - HEADER.size, MAX_PAYLOAD_BYTES // MAX_PIECES + 1)
    starts = range(0, len(payload) or 1, size)
    return [
        Piece(way, 0, topic, node, serial, index, len(starts), payload[start : start + size])
        for index, start in enumerate(starts)
    ]


class Joiner:
    def __init__(self) -> None:
        self._unfinished: dict[tuple[int, ...], tuple[float, dict[int, bytes]]] = {}

    def add(self, piece: Piece, now: float) -> bytes | None:
        """The whole payload, if this was its last missing piece."""
        if piece.count == 1:
            return piece.content
        key = piece.topic, piece.node, piece.serial, piece.count
        if key not in self._unfinished:
            self._make_room(now)
        _, contents = self._unfinished.setdefault(key, (now, {}))
        contents[piece.index] = piece.content
        if sum(map(len, contents.values())) > MAX_PAYLOAD_BYTES:
            del self._unfinished[key]
            raise BadFrame("too_long")
        if len(contents) < piece.count:
            return None
        del self._unfinished[key]
        return b"".join([contents[index] for index in range(piece.count)])

    def _make_room(self, now: float) -> None:
        for key, (begun_at, _) in list(self._unfinished.items()):
            if now - begun_at < UNFINISHED_LIFE_S and len(self._unfinished) < MAX_UNFINISHED:
                return
            del self._unfinished[key]
