"""The configuration file of each node's fanetd."""

import os
from pathlib import Path
from typing import Any

import msgspec

from fanetd.keys import write_key
from fanetd_sitl.addressing import INTERFACE
from fanetd_sitl.lab.messages import Order
from fanetd_sitl.lab.network import node_folder
from fanetd_sitl.world.frame import LocalFrame

MAVLINK_PORT = 14550
COUNTERS_FILE = "stations.json"
KEY_FILE = Path("/run/swarm.key")
CONFIGURATION_FILE = Path("/run/fanetd.toml")


def configure_daemon(order: Order, node: int) -> None:
    """Puts the key and the configuration where the node sees them."""
    folder = node_folder(node)
    if not KEY_FILE.exists():
        write_key(KEY_FILE)
    os.link(KEY_FILE, folder / KEY_FILE.name)
    (folder / CONFIGURATION_FILE.name).write_text("\n".join(_pairs(_settings(order, node))) + "\n")


def _settings(order: Order, node: int) -> dict[str, Any]:
    scenario, extra = order.scenario, order.settings.get(node, {})
    settings: dict[str, Any] = {
        "interface": INTERFACE,
        "key_file": str(KEY_FILE),
        "protocol": order.router.protocol,
        "policy": order.router.policy,
    }
    if scenario.radio.station_counters:
        settings["station_counters"] = f"/run/{COUNTERS_FILE}"
    if not extra.keys() & {"mavlink", "position"}:
        if node < scenario.drones:
            settings["mavlink"] = f"udpin:127.0.0.1:{MAVLINK_PORT}"
        else:
            place = scenario.ground[node - scenario.drones]
            settings["position"] = LocalFrame(scenario.origin).to_geodetic(place)
    routing = msgspec.to_builtins(scenario.routing) | extra.get("routing", {})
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
