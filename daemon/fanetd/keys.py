"""The swarm key's file."""

import os
import secrets
from pathlib import Path

from fanetd.core.wire.envelope import KEY_BYTES
from fanetd.errors import UserError
from fanetd.files import read_text

LABEL = "fanetd-swarm-key-1"


def write_key(path: Path) -> None:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(descriptor, "w") as file:
            file.write(f"{LABEL} {secrets.token_hex(KEY_BYTES)}\n")
            file.flush()
            os.fsync(descriptor)
    except FileExistsError:
        raise UserError(f"{path} exists, and a key is never overwritten") from None
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None


def read_key(path: Path) -> bytes:
    try:
        label, digits = read_text(path, 4096).split()
        key = bytes.fromhex(digits)
    except ValueError:
        label, key = "", b""
    if label != LABEL or len(key) != KEY_BYTES:
        raise UserError(f"{path} is not a swarm key: make one with `fanetd keygen`")
    return key
