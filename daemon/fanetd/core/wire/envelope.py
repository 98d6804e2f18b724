"""Encrypts and authenticates frames with a key that belongs to one boot of one node."""

import struct
from functools import lru_cache

from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

VERSION = 1
KEY_BYTES = 32
BOOT_BYTES = 8
UNICAST_FLAG = 0x80
# Version, unicast flag with key id, boot id, stamp. The last two are the nonce.
HEADER = struct.Struct(f"!BB{BOOT_BYTES}sI")
NONCE = slice(2, HEADER.size)
OVERHEAD = HEADER.size + 16


def derive_key(swarm_key: bytes, purpose: bytes, length: int) -> bytes:
    return HKDF(SHA256(), length, salt=b"fanetd 1", info=purpose).derive(swarm_key)


def key_id(swarm_key: bytes) -> int:
    return derive_key(swarm_key, b"key id", 1)[0] & ~UNICAST_FLAG


@lru_cache(maxsize=2048)
def boot_cipher(swarm_key: bytes, sender: int, boot: bytes) -> ChaCha20Poly1305:
    """The sender's address is part of the key, so no frame opens under another address."""
    return ChaCha20Poly1305(derive_key(swarm_key, b"frame" + sender.to_bytes(4) + boot, KEY_BYTES))


def associated_data(header: bytes, receiver: int | None) -> bytes:
    return header if receiver is None else header + receiver.to_bytes(4)
