"""Key files, and the ring of keys that a running program holds. See docs/keys.md.

A key file is lines of `LABEL HEX`. A label ends in the version of its format.
"""

import hashlib
import logging
import os
import re
import secrets
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fanetd.core.wire.envelope import KEY_BYTES
from fanetd.errors import LaterFormat, UserError
from fanetd.files import read_text, sync_folder

log = logging.getLogger(__name__)

SWARM = "fanetd-swarm-key-1"
NEXT = "fanetd-next-key-1"
GROUND_PUBLIC = "fanetd-ground-public-1"
GROUND_SECRET = "fanetd-ground-secret-1"
NODE_SECRET = "fanetd-node-secret-1"
REPLACES = "fanetd-replaces-1"
LABELS = (SWARM, NEXT, GROUND_PUBLIC, GROUND_SECRET, NODE_SECRET, REPLACES)

MAX_KEYS = 8
ROTATED_FILE = "rotated.key"
NODE_FILE = "node.key"

_ANY_LABEL = re.compile(r"fanetd-[a-z-]+-\d+")
_KEY_DIGITS = re.compile(f"[0-9a-fA-F]{{{2 * KEY_BYTES}}}")

KeyFile = dict[str, list[bytes]]


def new_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


def read_keys(path: Path) -> list[bytes]:
    """The swarm keys in a file. The first seals, and any opens."""
    return ring_of(read_swarm_file(path))


def ring_of(content: KeyFile) -> list[bytes]:
    return content[SWARM] + content[NEXT]


def read_swarm_file(path: Path) -> KeyFile:
    content = read_key_file(path)
    if content[GROUND_SECRET]:
        raise UserError(f"{path} holds the ground's secret key, which must stay on the ground")
    if not content[SWARM]:
        raise UserError(f"{path} is not a swarm key: make one with `fanetd keygen`")
    return content


def read_ground_secret(path: Path) -> bytes:
    if not (found := read_key_file(path)[GROUND_SECRET]):
        raise UserError(f"{path} is not the ground's key, from `fanetd keygen --ground-key`")
    return found[0]


def read_key_file(path: Path) -> KeyFile:
    content: KeyFile = {label: [] for label in LABELS}
    for number, line in enumerate(read_text(path, 4096).splitlines(), start=1):
        if not (words := line.split()):
            continue
        if words[0] not in content and _ANY_LABEL.fullmatch(words[0]):
            raise LaterFormat(f"{path} holds a {words[0]}, which takes a later fanetd")
        if words[0] not in content or not _KEY_DIGITS.fullmatch(" ".join(words[1:])):
            raise UserError(
                f"{path} is not a swarm key: line {number} is not as `fanetd keygen` writes it, "
                f"a label and {2 * KEY_BYTES} hex digits"
            )
        content[words[0]].append(bytes.fromhex(words[1]))
    if len(ring_of(content)) > MAX_KEYS:
        raise UserError(f"{path} holds more than the limit of {MAX_KEYS} swarm keys")
    _check_private(path)
    return content


def _check_private(path: Path) -> None:
    mode = stat.S_IMODE(path.stat().st_mode)
    if mode & 0o006 or (mode & 0o060 and not _is_credential(path, mode)):
        raise UserError(f"others can read or change {path} (mode {mode:04o}): run chmod 600 {path}")


def _is_credential(path: Path, mode: int) -> bool:
    """systemd lets a service read its credential by an ACL, whose mask shows as the group's."""
    with suppress(OSError):
        return mode == 0o440 and bool(os.getxattr(path, "system.posix_acl_access"))
    return False


def write_key_file(path: Path, content: KeyFile, replace: bool = False) -> None:
    """Private from its first byte. A replacement is whole or absent after a power cut."""
    target = path.with_name(f".{path.name}.{secrets.token_hex(4)}") if replace else path
    try:
        descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise UserError(f"{path} exists, and a key is never overwritten") from None
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    try:
        with os.fdopen(descriptor, "w") as file:
            file.writelines(f"{label} {key.hex()}\n" for label in content for key in content[label])
            file.flush()
            os.fsync(descriptor)
        if replace:
            _take_place_of(path, target)
    except OSError as error:
        target.unlink(missing_ok=True)
        raise UserError(f"cannot write {path}: {error.strerror}") from None


def _take_place_of(path: Path, replacement: Path) -> None:
    with suppress(FileNotFoundError):
        old = path.stat()
        os.chown(replacement, old.st_uid, -1)
    replacement.replace(path)
    sync_folder(path.parent)


class Keyring:
    """The key file's keys, or those that have replaced them over the air.

    A replacement names the keys that it replaces, so a key file changed by hand always wins.
    """

    def __init__(self, key_file: Path, state_dir: Path | None) -> None:
        self.keys: list[bytes] = []
        self.on_change: Callable[[], None] = lambda: None
        self.survives_reboot = True
        self._key_file = key_file
        self._state_dir = state_dir
        self._origin = b""
        self._of_later_format: set[str] = set()
        self.reload()

    def reload(self) -> None:
        """Read the key file again. If it is bad, raise UserError and keep the old keys."""
        content = read_swarm_file(self._key_file)
        self.ground_key = next(iter(content[GROUND_PUBLIC]), None)
        self._node_secrets = content[NODE_SECRET]
        origin = hashlib.sha256(b"replaces" + b"".join(ring_of(content))).digest()
        if origin != self._origin:
            self._origin = origin
            self.use(self._read_rotated() or ring_of(content), survives_reboot=True)

    def use(self, keys: list[bytes], survives_reboot: bool) -> None:
        self.keys, self.survives_reboot = keys, survives_reboot
        self.on_change()

    def store(self, keys: list[bytes]) -> bool:
        """Save keys for the next boot, if the disk allows. It may block, and changes nothing."""
        ground = [self.ground_key] if self.ground_key else []
        return self._save(
            ROTATED_FILE, {SWARM: keys, GROUND_PUBLIC: ground, REPLACES: [self._origin]}
        )

    def node_secret(self) -> bytes:
        """This node's own key, to which new swarm keys are encrypted. It may block."""
        if not (found := self._node_secrets or self._load(NODE_FILE).get(NODE_SECRET)):
            found = [new_key()]
            self._save(NODE_FILE, {NODE_SECRET: found})
        return found[0]

    def _read_rotated(self) -> list[bytes]:
        content = self._load(ROTATED_FILE)
        return content[SWARM] if content.get(REPLACES) == [self._origin] else []

    def _load(self, name: str) -> KeyFile:
        try:
            if self._state_dir and (self._state_dir / name).exists():
                return read_key_file(self._state_dir / name)
        except (UserError, OSError) as error:
            log.warning("ignoring a stored key: %s", error)
            if isinstance(error, LaterFormat):
                self._of_later_format.add(name)
        return {}

    def _save(self, name: str, content: KeyFile) -> bool:
        try:
            if self._state_dir and name not in self._of_later_format:
                write_key_file(self._state_dir / name, content, replace=True)
                return True
        except UserError as error:
            log.warning("a key will not survive a reboot: %s", error)
        return False
