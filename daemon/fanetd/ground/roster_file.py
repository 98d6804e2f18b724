"""Keeps the nodes' public keys over a restart of the ground station."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Literal

import msgspec

from fanetd.errors import UserError
from fanetd.files import write_atomically
from fanetd.ground.logic.orders import is_node_key
from fanetd.ground.logic.picture import name
from fanetd.stored import read_stored

FILE_NAME = "roster.json"
MAX_BYTES = 1 << 16


class _Stored(msgspec.Struct):
    version: Literal[1]
    nodes: dict[str, bytes]


def load_roster(folder: Path) -> dict[int, bytes]:
    path = folder / FILE_NAME
    try:
        if not path.exists():
            return {}
        stored = read_stored(path, _Stored, MAX_BYTES)
        if not all(map(is_node_key, stored.nodes.values())):
            raise ValueError("a key in it is damaged")
        return {int(IPv4Address(address)): key for address, key in stored.nodes.items()}
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise UserError(f"{path}: {error}. Delete it to learn the nodes' keys afresh") from None


def save_roster(folder: Path, known: dict[int, bytes]) -> None:
    stored = _Stored(1, {name(address): key for address, key in known.items()})
    write_atomically(folder / FILE_NAME, msgspec.json.encode(stored))
