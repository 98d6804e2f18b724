import json
from pathlib import Path
from typing import Any

import click

from fanetd.cli.common import format_records, format_table, json_option, state_dir_option
from fanetd.cli.peers import FORMATS
from fanetd.host.control import ask

_NEIGHBOUR_COLUMNS = {
    "Neighbour": "address",
    "Metres": "distance_m",
    "Hellos": "hello_delivery",
    "Data": "data_delivery",
    "dBm": "signal_dbm",
    "Lasts (s)": "lifetime_s",
    "State": "state",
}


@click.command()
@state_dir_option
@json_option
@click.option(
    "--peers",
    type=click.Choice(list(FORMATS)),
    is_flag=False,
    flag_value="plain",
    help="Print only the reachable nodes, for this program's unicast set-up.",
)
def status(state_dir: Path | None, as_json: bool, peers: str | None) -> None:
    """Show a running router's neighbours and routes."""
    node = ask(state_dir, {"command": "status"})
    if peers:
        addresses = [route["destination"] for route in node["routes"]]
        text = json.dumps(addresses) if as_json else FORMATS[peers](addresses)
        click.echo(text, nl=bool(text))
    elif as_json:
        click.echo(json.dumps(node))
    else:
        parts = [
            format_table(_summary(node)),
            "\n".join(f"Warning: {each}" for each in _warnings(node)),
            format_records(_NEIGHBOUR_COLUMNS, node["neighbours"]),
            format_table([["Destination", "Next hop"], *_routes(node)]),
        ]
        click.echo("\n\n".join(filter(None, parts)))


def _summary(node: dict[str, Any]) -> list[tuple[str, str]]:
    radio, position, autopilot = node["radio"], node["position"], node["autopilot"]
    ranges = f"hellos {radio['hello_range_m']} m, data {radio['data_range_m']} m"
    dropped = ", ".join(f"{count} {reason}" for reason, count in node["dropped"].items())
    stack = ", ".join(filter(None, [node["protocol"], node["policy"]]))
    rows = {
        "Node": f"{node['address']} on {node['interface']} ({stack})",
        "Mode": node["observe_only"] and "observe only: these routes are not installed",
        "Model": (model := node.get("model")) and _model(model),
        "Broker": (broker := node.get("broker"))
        and (broker["problem"] or f"connected to {broker['address']}"),
        "Autopilot": autopilot
        and (f"system {autopilot['system_id']}" if autopilot["connected"] else "not heard"),
        "Position": "{:.6f}, {:.6f}, {:.0f} m".format(*position) if position else "none",
        "Announces": ", ".join(node["announced"]),
        "Learned range": ranges if radio["hello_range_m"] else "none",
        **node.get("protocol_state", {}),
        "Way to ground": node.get("tree") and _way_to_ground(node["tree"]),
        "Courier": node.get("courier") and _courier(node["courier"]),
        "Parcels so far": node.get("courier") and _parcel_counts(node["courier"]["counts"]),
        "Ring": (ring := node.get("ring")) and _ring(ring),
        "Dropped frames": dropped or "none",
    }
    return [(title, text) for title, text in rows.items() if text]


def _way_to_ground(tree: dict[str, Any]) -> str:
    if tree["parent"]:
        return f"{tree['root']} by {tree['parent']}, at depth {tree['hops']}"
    return "this is the ground node" if tree["root"] else "none"


def _courier(courier: dict[str, Any]) -> str:
    share = courier["used_bytes"] / courier["capacity_bytes"]
    oldest = f", the oldest {courier['oldest_s']:.0f} s old" if courier["parcels"] else ""
    held = f"holds {courier['parcels']}{oldest} ({share:.0%} full)"
    return f"{held} for {courier['depot'] or 'an unknown depot'}"


def _parcel_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in counts.items() if n)


def _ring(ring: dict[str, Any]) -> str:
    if not ring["members"]:
        return str(ring["state"])
    aims = [
        f"{verb} {aim['peer']}"
        + (" at {azimuth_deg:.0f}°, {elevation_deg:+.0f}°" * bool(aim["distance_m"])).format(**aim)
        for verb, aim in (("sends to", ring["transmit"]), ("listens to", ring["receive"]))
    ]
    return "; ".join([f"{ring['state']}, with {ring['members']} members", *aims])


def _model(model: dict[str, Any]) -> str:
    if not model["id"]:
        return "being tried" if model["loading"] else "none"
    unsaved = "" if model["saved"] else ", unsaved"
    return f"{model['kind']} {model['id']} ({model['source']}{unsaved}), run {model['runs']} times"


def _warnings(node: dict[str, Any]) -> list[str]:
    return [*node["warnings"], *(node["autopilot"]["warnings"] if node["autopilot"] else [])]


def _routes(node: dict[str, Any]) -> list[tuple[str, str]]:
    routes = [(each["destination"], each["next_hop"]) for each in node["routes"]]
    routes += [(each["prefix"], each["next_hop"]) for each in node["prefixes"]]
    return [(to, "direct" if next_hop == to else next_hop) for to, next_hop in routes]
