import json
from pathlib import Path
from typing import Any

import click

from fanetd.cli.common import format_records, json_option, state_dir_option
from fanetd.host.control import ask

_COLUMNS = {
    "": "mark",
    "Next hop": "address",
    "Score": "score",
    "Cost": "path_cost",
    "Hops": "hops",
    "Metres": "distance_m",
    "Data": "data_delivery",
    "Lasts (s)": "lifetime_s",
    "Link": "state",
}
_LEGEND = "The lowest score wins. A neighbour without one has no safe path, or no usable link."


@click.command()
@click.argument("address")
@state_dir_option
@json_option
def why(address: str, state_dir: Path | None, as_json: bool) -> None:
    """Show why a running router chose its next hop to the node at ADDRESS."""
    choice = ask(state_dir, {"command": "why", "address": address})
    if as_json:
        click.echo(json.dumps(choice))
        return
    click.echo(_verdict(choice))
    if candidates := [
        each | {"mark": "*" if each["address"] == choice["next_hop"] else ""}
        for each in choice["candidates"]
    ]:
        click.echo(f"\n{format_records(_COLUMNS, candidates)}\n\n{_LEGEND}")


def _verdict(choice: dict[str, Any]) -> str:
    destination, next_hop = choice["destination"], choice["next_hop"]
    if next_hop:
        way = "directly" if next_hop == destination else f"through {next_hop}"
        return f"{destination} is reached {way}."
    if not choice["candidates"]:
        return f"There is no route to {destination}: no neighbour is heard."
    return f"There is no route to {destination}."
