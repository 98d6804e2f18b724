"""The ground station's configuration: a TOML file, with flags on top. See docs/ground.md."""

from ipaddress import IPv4Address, ip_address
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from fanetd.config_file import read_config_file
from fanetd.core.settings import Routing
from fanetd.errors import UserError
from fanetd.files import validate
from fanetd.ground.settings import Broker, Host, Port

STATE_FOLDER = Path("/var/lib/fanetd-ground")
PAGE_PORT = 8737
_PATH_KEYS = ("key_file", "state_dir", "model")


class Page(Struct, frozen=True, forbid_unknown_fields=True):
    host: Host = "127.0.0.1"
    port: Port = PAGE_PORT


class GroundConfig(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: Literal[1] = 1
    key_file: str
    state_dir: str | None = None
    nodes: list[str] = []
    mqtt: Broker
    page: Page = Page()
    republish: Broker | None = None
    protocol: str = "predictive"
    policy: str | None = None
    model: str | None = None
    routing: Routing = Routing()

    def __post_init__(self) -> None:
        try:
            _ = self.ground_nodes
        except ValueError as error:
            raise ValueError(f"`nodes` must be IPv4 addresses: {error}") from None
        if self.republish and not is_loopback(self.republish.host):
            raise ValueError("`republish` sends positions unsealed, so its host must be loopback")
        if self.republish and self.republish.port == self.mqtt.port:
            raise ValueError("`republish` sends positions unsealed, so it needs a port of its own")

    @property
    def ground_nodes(self) -> set[int]:
        """Unless they are listed, the node that the broker runs on."""
        is_numeric = self.mqtt.host.replace(".", "").isdigit()
        return {int(IPv4Address(each)) for each in self.nodes or [self.mqtt.host] * is_numeric}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def load_ground_config(path: Path | None, flags: dict[str, Any]) -> GroundConfig:
    values = read_config_file(path, _PATH_KEYS) if path else {}
    for key, value in flags.items():
        if isinstance(value, dict) and isinstance(values.get(key), dict):
            values[key] |= value
        elif value:
            values[key] = value
    for key, flag in (("key_file", "--key-file"), ("mqtt", "--broker")):
        if key not in values and values.keys() <= set(GroundConfig.__struct_fields__):
            raise UserError(f"give {flag}, or `{key}` in the configuration")
    return validate(values, GroundConfig, path or "the command line")
