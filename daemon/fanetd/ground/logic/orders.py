"""Orders from the ground, signed with a key that no aircraft holds.

The swarm key proves only membership, and a lost drone still has it. So the signature covers
the address of one node, and a ticket that this node issued moments ago and accepts once.
"""

from random import Random

import msgspec
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from msgspec import Struct

from fanetd.core.wire.envelope import KEY_BYTES, derive_key
from fanetd.core.wire.sections import BadFrame

TICKET_BYTES, SIGNATURE_BYTES, PROOF_BYTES = 8, 64, 8
_NONCE = bytes(12)  # each key encrypts one message


class SetKeys(Struct, array_like=True, tag="keys 1"):
    """The whole ring to hold from now on, so that a repeated order does no harm."""

    sender_key: bytes
    encrypted: bytes


class ModelPart(Struct, array_like=True, tag="model 1"):
    """Fly this model, once every part of it has come."""

    job: int
    model: str
    size: int
    offset: int
    content: bytes


class RollBack(Struct, array_like=True, tag="back 1"):
    """It names the model to give up, so that a repeated order goes no further back."""

    job: int
    model: str


Order = SetKeys | ModelPart | RollBack


def sign(order: Order, address: int, ticket: bytes, ground_secret: bytes) -> bytes:
    body = ticket + msgspec.msgpack.encode(order)
    return Ed25519PrivateKey.from_private_bytes(ground_secret).sign(_signed(address, body)) + body


def verify(message: bytes, address: int, ground_key: bytes) -> tuple[bytes, Order]:
    """The ticket and the order."""
    signature, body = message[:SIGNATURE_BYTES], message[SIGNATURE_BYTES:]
    try:
        Ed25519PublicKey.from_public_bytes(ground_key).verify(signature, _signed(address, body))
        return body[:TICKET_BYTES], msgspec.msgpack.decode(body[TICKET_BYTES:], type=Order)
    except InvalidSignature:
        raise BadFrame("bad_signature") from None
    except msgspec.DecodeError:
        raise BadFrame("unknown_order") from None


def _signed(address: int, body: bytes) -> bytes:
    return b"fanetd order 1" + address.to_bytes(4) + body


def ground_public_key(secret: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


def node_public_key(secret: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


def is_node_key(public: bytes) -> bool:
    try:
        _cipher(bytes(KEY_BYTES), public)
    except ValueError:
        return False
    return True


def encrypt_keys(keys: list[bytes], node_key: bytes, rng: Random) -> SetKeys:
    once = rng.randbytes(KEY_BYTES)
    encrypted = _cipher(once, node_key).encrypt(_NONCE, b"".join(keys), node_key)
    return SetKeys(node_public_key(once), encrypted)


def decrypt_keys(order: SetKeys, node_secret: bytes) -> list[bytes]:
    try:
        cipher = _cipher(node_secret, order.sender_key)
        joined = cipher.decrypt(_NONCE, order.encrypted, node_public_key(node_secret))
    except (InvalidTag, ValueError):
        raise BadFrame("for_another_key") from None
    if len(joined) % KEY_BYTES or not joined:
        raise BadFrame("malformed")
    return [joined[at : at + KEY_BYTES] for at in range(0, len(joined), KEY_BYTES)]


def _cipher(secret: bytes, public: bytes) -> ChaCha20Poly1305:
    own = X25519PrivateKey.from_private_bytes(secret)
    shared = own.exchange(X25519PublicKey.from_public_bytes(public))
    return ChaCha20Poly1305(derive_key(shared, b"new keys", KEY_BYTES))


def prove_keys(keys: list[bytes], address: int, saved: bool) -> bytes:
    """Only a holder of every key can make it, so a drone left out cannot answer for others."""
    return derive_key(b"".join(keys), b"held" + address.to_bytes(4) + bytes([saved]), PROOF_BYTES)


def fingerprint(key: bytes) -> str:
    return derive_key(key, b"fingerprint", 6).hex("-", 2)
