"""The configuration file of each node's fanetd."""

import os
from pathlib import Path
from typing import Any

import msgspec

from fanetd import keys
from fanetd.config_file import anchor_plugin
from fanetd.ground.desks import controllers_of
from fanetd.ground.logic.orders import ground_public_key
from fanetd.host.control import RUNTIME_FOLDER
from fanetd.plugins import Stack, load_stack
from fanetd_sitl.addressing import INTERFACE, ip_address
from fanetd_sitl.lab.messages import Order
from fanetd_sitl.lab.network import node_folder
from fanetd_sitl.scenarios.routing import routing_for
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.world.frame import LocalFrame

MAVLINK_PORT = 14550
COUNTERS_FILE = "stations.json"
KEY_FILE = Path("/run/swarm.key")
GROUND_KEY_FILE = Path("/run/ground.key")
CONFIGURATION_FILE = Path("/run/fanetd.toml")
STATION_FILE = Path("/run/ground.toml")


def configure_daemon(order: Order, node: int) -> None:
    """Puts the key and the configuration where the node sees them."""
    folder = node_folder(node)
    if not KEY_FILE.exists():
        _make_keys(order)
    os.link(KEY_FILE, folder / KEY_FILE.name)
    _write(folder / CONFIGURATION_FILE.name, _settings(order, node))


def configure_station(order: Order) -> None:
    """Gives `fanetd ground` what its controllers need of the settings of the node that it is on."""
    node = map_node(order.scenario)
    settings = _settings(order, node)
    names = ["protocol", "policy", "routing"]
    shared = {key: settings[key] for key in names if key in settings}
    if order.router.model and _stack(order).controller_model_kind:
        shared["model"] = str(Path(order.router.model).resolve())
    _write(node_folder(node) / STATION_FILE.name, shared)


def runs_station(order: Order) -> bool:
    if not (order.router.is_fanetd and order.scenario.ground):
        return bool(order.map_port)
    return bool(order.map_port or controllers_of(_stack(order), order.scenario.routing))


def _stack(order: Order) -> Stack:
    return load_stack(order.router.protocol, order.router.policy)


def _write(path: Path, settings: dict[str, Any]) -> None:
    path.write_text("\n".join(_pairs(settings)) + "\n")


def map_node(scenario: Scenario) -> int:
    """Where the broker and the ground station run."""
    return scenario.drones if scenario.ground else 0


def _make_keys(order: Order) -> None:
    content = {keys.SWARM: [keys.new_key()]}
    if order.map_port:
        secret, folder = keys.new_key(), node_folder(map_node(order.scenario))
        keys.write_key_file(folder / GROUND_KEY_FILE.name, {keys.GROUND_SECRET: [secret]})
        content[keys.GROUND_PUBLIC] = [ground_public_key(secret)]
    keys.write_key_file(KEY_FILE, content)


def _settings(order: Order, node: int) -> dict[str, Any]:
    scenario, extra = order.scenario, order.settings.get(node, {})
    settings: dict[str, Any] = {
        "interface": INTERFACE,
        "key_file": str(KEY_FILE),
        "protocol": anchor_plugin(order.router.protocol, Path.cwd()),
    }
    if order.router.policy:
        settings["policy"] = anchor_plugin(order.router.policy, Path.cwd())
    if order.router.model and _stack(order).takes_model:
        settings["model"] = str(Path(order.router.model).resolve())
    if scenario.radio.station_counters:
        settings["station_counters"] = f"/run/{COUNTERS_FILE}"
    if order.map_port or (node == map_node(scenario) and runs_station(order)):
        settings["mqtt"] = {"host": ip_address(map_node(scenario))}
        settings["state_dir"] = str(RUNTIME_FOLDER)
    if not extra.keys() & {"mavlink", "position"}:
        if node < scenario.drones:
            settings["mavlink"] = f"udpin:127.0.0.1:{MAVLINK_PORT}"
        else:
            place = scenario.ground[node - scenario.drones]
            settings["position"] = LocalFrame(scenario.origin).to_geodetic(place)
    routing = msgspec.to_builtins(routing_for(scenario)) | extra.get("routing", {})
    return settings | extra | {"routing": routing}


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{_toml(key)} = {_toml(value)}" for key, value in table.items()]


def _toml(value: Any) -> str:
    """TOML's strings, numbers and booleans are JSON's."""
    if isinstance(value, dict):
        return f"{{{', '.join(_pairs(value))}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return msgspec.json.encode(value).decode()
