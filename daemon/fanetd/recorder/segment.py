"""The file format. A record is a folder of numbered segments, each of which replays by itself.

A segment is `MAGIC`, a version byte and a random salt, then blocks: a 4-byte length, and sealed
MessagePack. The first block is a `Start` and the rest are `Steps`. A block's place in the file
is its nonce, so blocks cannot be reordered, and a power cut costs only the last one.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from msgspec import Struct, msgpack

from fanetd.core.motion.state import Forecast, Vector
from fanetd.core.outputs import Output, SetRoute
from fanetd.core.wire.envelope import KEY_BYTES, derive_key
from fanetd.errors import LaterFormat, UserError
from fanetd.host.inputs import Input

MAGIC = b"fanetd flight record\n"
VERSION = 1
SALT_BYTES = 16
LARGEST_BLOCK = 1 << 24
SUFFIX = ".flight"


class Start(Struct):
    snapshot: bytes
    release: str
    """Of the fanetd that flew, which is the one that can replay it."""


class Step(Struct, array_like=True, omit_defaults=True, gc=False):
    """One input, what the tracker answered meanwhile, and what came of it."""

    event: Input
    digest: int = 0
    forecasts: list[Forecast | None] = []
    routes: list[SetRoute] = []
    paths: list[list[tuple[float, Vector]]] = []


class Steps(Struct):
    clock_offset: float
    """The wall clock, which may be wrong or step, less the core's clock."""
    steps: list[Step]


def own_release() -> str:
    try:
        return metadata.version("fanetd")
    except metadata.PackageNotFoundError:
        return "of no release"


def digest(outputs: list[Output]) -> int:
    """Stands for the frames sent, which a replay can make again."""
    return zlib.crc32(msgpack.encode(outputs)) if outputs else 0


def segments_in(folder: Path) -> list[Path]:
    """The oldest first. They are numbered, because there may be no wall clock."""
    return sorted(folder.glob("[0-9]" * 9 + SUFFIX))


def is_segment(path: Path) -> bool:
    if path.suffix == SUFFIX or not path.is_file():  # a pipe cannot be read twice
        return path.suffix == SUFFIX
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC
    return False


def next_segment(folder: Path) -> Path:
    last = max((int(path.stem) for path in segments_in(folder)), default=0)
    return folder / f"{last + 1:09}{SUFFIX}"


def _cipher(key: bytes, salt: bytes) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(derive_key(key, b"flight record" + salt, KEY_BYTES))


class Sealer:
    """Makes the bytes of one segment."""

    def __init__(self, key: bytes) -> None:
        salt = os.urandom(SALT_BYTES)
        self.header = MAGIC + bytes([VERSION]) + salt
        self._cipher = _cipher(key, salt)
        self._places = count()

    def seal(self, block: Start | Steps) -> bytes:
        sealed = self._cipher.encrypt(next(self._places).to_bytes(12), msgpack.encode(block), None)
        return len(sealed).to_bytes(4) + sealed


class Damaged(UserError):
    """The blocks before this one were good."""


def open_blocks(file: BinaryIO, keys: list[bytes]) -> Iterator[bytes]:
    header = file.read(len(MAGIC) + 1 + SALT_BYTES)
    if not MAGIC.startswith(header[: len(MAGIC)]):
        raise Damaged("it is not a flight record")
    if (version := header[len(MAGIC) :][:1]) and version[0] != VERSION:
        raise LaterFormat(f"it is in format {version[0]}, and this fanetd reads format {VERSION}")
    ciphers = [_cipher(key, header[-SALT_BYTES:]) for key in keys]
    for place in count():
        prefix = file.read(4)
        if place and not prefix:
            return
        length = int.from_bytes(prefix)
        sealed = file.read(min(length, LARGEST_BLOCK))
        if not length or len(sealed) < length:
            raise Damaged(f"it is cut short at block {place}")
        yield _open(ciphers, place, sealed)


def _open(ciphers: list[ChaCha20Poly1305], place: int, sealed: bytes) -> bytes:
    for cipher in ciphers:
        try:
            return cipher.decrypt(place.to_bytes(12), sealed, None)
        except InvalidTag:
            continue
    raise Damaged(f"block {place} is damaged" if place else "none of the keys opens it")
