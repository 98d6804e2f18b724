"""The daemon's configuration: a TOML file, with flags on top. See docs/configuration.md."""

import os
from ipaddress import IPv4Network
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from fanetd.config_file import read_config_file
from fanetd.core.motion.place import Place
from fanetd.core.services.courier.settings import CourierSettings
from fanetd.core.settings import Routing
from fanetd.errors import UserError
from fanetd.files import validate
from fanetd.ground.settings import Host, Mqtt, Port
from fanetd.host.control import RUNTIME_FOLDER
from fanetd.plugins import Stack, load_stack

DEFAULT_PORT = 6737
_PATH_KEYS = ("key_file", "state_dir", "station_counters", "model")
_SOURCES_OF_POSITION = {"mavlink", "position"}
# For the required keys, so that the flags and the file can each be checked alone.
_PLACEHOLDERS = {"interface": "none", "key_file": "none"}

FileName = Annotated[str, Meta(pattern=r"^[^\x00]*\Z")]


class Metrics(Struct, frozen=True, forbid_unknown_fields=True):
    host: Host = "127.0.0.1"
    port: Port = 9737


class Config(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: Literal[1] = 1
    interface: Annotated[str, Meta(pattern=r"^[^/\s]{1,15}\Z")]
    key_file: FileName
    mavlink: str | None = None
    system_id: Annotated[int, Meta(ge=1, le=255)] | None = None
    position: Place | None = None
    state_dir: FileName | None = None
    protocol: str = "predictive"
    policy: str | None = None
    model: FileName | None = None
    port: Port = DEFAULT_PORT
    mesh: str | None = None
    station_counters: FileName | None = None
    observe_only: bool = False
    recorder_mb: Annotated[int, Meta(ge=0, le=4096)] = 64
    metrics: Metrics | None = None
    routing: Routing = Routing()
    mqtt: Mqtt | None = None

    @property
    def runtime_folder(self) -> Path:
        """For the control socket, and whatever else a reboot may take."""
        return Path(self.state_dir or RUNTIME_FOLDER)

    @property
    def state_folder(self) -> Path | None:
        """For what should survive a reboot. systemd names its own in the environment."""
        folder = self.state_dir or os.environ.get("STATE_DIRECTORY", "").partition(":")[0]
        return Path(folder) if folder else None

    @property
    def core_settings(self) -> Routing:
        """A node with a fixed position is the ground, unless it is told otherwise."""
        is_ground = bool(self.position) if self.routing.ground is None else self.routing.ground
        return structs.replace(self.routing, ground=is_ground)

    def load_stack(self) -> Stack:
        stack = load_stack(self.protocol, self.policy)
        if self.model and not stack.takes_model:
            what = "+".join(filter(None, [self.protocol, stack.policy_name]))
            if stack.controller_model_kind:
                raise UserError(f"{what} runs its model on the ground: give it to `fanetd ground`")
            raise UserError(f"{what} runs no model: drop `model`, or choose a `policy` that does")
        return stack

    def __post_init__(self) -> None:
        if self.position and self.mavlink:
            raise ValueError("give either `position` or `mavlink`, not both")
        if self.routing.ring and self.routing.ring.interface == self.interface:
            raise ValueError("`routing.ring.interface` must be a second radio, not the mesh's")
        try:
            if self.mesh and not 8 <= IPv4Network(self.mesh).prefixlen <= 30:
                raise ValueError("its length must be 8 to 30")
        except ValueError as error:
            raise ValueError(f"`mesh` must be a prefix such as 10.77.0.0/24: {error}") from None


def load_config(path: Path | None, flags: dict[str, Any]) -> Config:
    values = read_config_file(path, _PATH_KEYS) if path else {}
    flags = {key: value for key, value in flags.items() if value is not None}
    wants_courier = flags.pop("courier", False)
    validate(_PLACEHOLDERS | flags, Config, "the command line")
    if flags.keys() & _SOURCES_OF_POSITION:
        values = {key: values[key] for key in values if key not in _SOURCES_OF_POSITION}
    values |= flags
    config = validate(_PLACEHOLDERS | values, Config, path)
    for key in _PLACEHOLDERS:
        if key not in values:
            raise UserError(f"give --{key.replace('_', '-')}, or `{key}` in the configuration")
    if wants_courier and not config.routing.courier:
        routing = structs.replace(config.routing, courier=CourierSettings())
        return structs.replace(config, routing=routing)
    return config
