import json
from pathlib import Path
from typing import Any

import click

from fanetd.cli.common import format_table, json_option, state_dir_option
from fanetd.host.control import ask

_NEIGHBOUR_COLUMNS = {
    "Neighbour": "address",
    "Metres": "distance_m",
    "Hellos": "hello_delivery",
    "Data": "data_delivery",
    "Lasts (s)": "lifetime_s",
    "State": "state",
}


@click.command()
@state_dir_option
@json_option
def status(state_dir: Path | None, as_json: bool) -> None:
    """Show a running router's neighbours and routes."""
    node = ask(state_dir, {"command": "status"})
    if as_json:
        click.echo(json.dumps(node))
        return
    neighbours = [[each[key] for key in _NEIGHBOUR_COLUMNS.values()] for each in node["neighbours"]]
    routes = [
        [
            each["destination"],
            "direct" if each["next_hop"] == each["destination"] else each["next_hop"],
        ]
        for each in node["routes"]
    ]
    click.echo(format_table(_summary(node)))
    click.echo("\n" + format_table([list(_NEIGHBOUR_COLUMNS), *neighbours]))
    click.echo("\n" + format_table([["Destination", "Next hop"], *routes]))


def _summary(node: dict[str, Any]) -> list[list[str]]:
    radio, position, autopilot = node["radio"], node["position"], node["autopilot"]
    ranges = f"hellos {radio['hello_range_m']} m, data {radio['data_range_m']} m"
    dropped = ", ".join(f"{count} {reason}" for reason, count in node["dropped"].items())
    rows = [
        [
            "Node",
            f"{node['address']} on {node['interface']} ({node['protocol']}, {node['policy']})",
        ],
        ["Position", "{:.6f}, {:.6f}, {:.0f} m".format(*position) if position else "none"],
        ["Learned range", ranges if radio["hello_range_m"] else "none"],
        ["Dropped frames", dropped or "none"],
    ]
    if autopilot:
        heard = f"system {autopilot['system_id']}" if autopilot["connected"] else "not heard"
        rows.insert(1, ["Autopilot", heard])
    return rows
