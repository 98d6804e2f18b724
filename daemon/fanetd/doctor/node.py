"""Gathers what the checks need to know: the configuration, and what a running daemon says."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fanetd.config import Config, load_config
from fanetd.errors import UserError
from fanetd.host.control import RUNTIME_FOLDER, NobodyListens, ask
from fanetd.host.endpoint import parse_endpoint
from fanetd.host.installation import CONFIG_FOLDER

SERVICE_CONFIG = CONFIG_FOLDER / "fanetd.toml"
SERVICE_KEY = CONFIG_FOLDER / "swarm.key"


@dataclass
class Daemon:
    folder: Path
    status: dict[str, Any] | None
    """None unless it is routing."""
    trouble: str | None
    """Why a daemon that seems to be there gave no status."""

    @property
    def is_absent(self) -> bool:
        return not (self.status or self.trouble)


@dataclass
class Node:
    config: Config
    """Its `key_file` is empty where only the running daemon knows it."""
    daemon: Daemon
    is_service: bool
    """systemd runs the daemon, with other rights than the doctor's."""

    @property
    def is_observing(self) -> bool:
        return (
            bool(self.daemon.status and self.daemon.status["observe_only"])
            or self.config.observe_only
        )

    @property
    def will_run_as_us(self) -> bool:
        return self.daemon.is_absent and not self.is_service


def ask_daemon(state_dir: str | Path | None) -> Daemon:
    folder = Path(state_dir or RUNTIME_FOLDER)
    try:
        return Daemon(folder, ask(folder, {"command": "status"}), None)
    except NobodyListens:
        return Daemon(folder, None, None)
    except UserError as error:
        return Daemon(folder, None, str(error))


def find_node(path: Path | None, flags: dict[str, Any]) -> Node:
    """Raises UserError where `fanetd run` would refuse the configuration."""
    flags = {name: value for name, value in flags.items() if value is not None}
    is_service = path is not None and path.absolute() == SERVICE_CONFIG
    if is_service:
        flags = {"key_file": str(SERVICE_KEY)} | flags
    elif not path and (status := ask_daemon(flags.get("state_dir")).status):
        told = {name: status[name] for name in ("interface", "port", "mesh")}
        flags = told | {"key_file": ""} | flags
    config = load_config(path, flags)
    config.load_stack()
    if config.mavlink:
        parse_endpoint(config.mavlink)
    return Node(config, ask_daemon(config.state_dir), is_service)
