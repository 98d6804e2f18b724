"""What the configuration files of the daemon and of the ground station have in common."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from fanetd.files import read_toml, refuse_later_version

VERSION = 1


def read_config_file(path: Path, path_keys: Collection[str]) -> dict[str, Any]:
    """Its values, unchecked. Files that it names are found from its own folder."""
    values = read_toml(path)
    refuse_later_version(values.get("version"), VERSION, path)
    for key, value in values.items():
        if value and isinstance(value, str):
            expanded = os.path.expanduser(value)  # noqa: PTH111 (Path's own can raise)
            if key in path_keys:
                values[key] = str(path.parent / expanded)
            elif key in ("protocol", "policy"):
                values[key] = anchor_plugin(expanded, path.parent)
    return values


def anchor_plugin(name: str, folder: Path) -> str:
    """The name of the same protocol or policy, with a file's path taken from `folder`."""
    return str(folder / name) if name.rpartition(":")[0].endswith(".py") else name
