import asyncio
import logging
from pathlib import Path
from typing import Any

import click

from fanetd.ground.config import PAGE_PORT, load_ground_config


def _parse_endpoint(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, Any]:
    text = f":{text}" if text and text.isdecimal() else text  # as a host, 0 would be every address
    host, colon, port = (text or "").partition(":")
    if colon and not (port.isdecimal() and len(port) <= 5):
        raise click.BadParameter("give HOST, HOST:PORT or PORT, such as 10.77.0.1:1883")
    return ({"host": host} if host else {}) | ({"port": int(port)} if colon else {})


@click.command()
@click.option("--key-file", metavar="PATH", help="The swarm key, from `fanetd keygen`.")
@click.option(
    "--broker",
    "mqtt",
    metavar="HOST[:PORT]",
    callback=_parse_endpoint,
    help="The MQTT broker that the nodes report to.",
)
@click.option(
    "--node",
    "nodes",
    metavar="ADDRESS",
    multiple=True,
    help="A node that counts as the ground; may be repeated.  [default: the broker's address]",
)
@click.option(
    "--listen",
    "page",
    metavar="[HOST:]PORT",
    callback=_parse_endpoint,
    help=f"Where the page is served.  [default: 127.0.0.1:{PAGE_PORT}]",
)
@click.option("--state-dir", metavar="DIR", help="Its own, for keys, models and learned state.")
@click.option("--protocol", metavar="NAME", help="The swarm's, to run its controller.")
@click.option("--policy", metavar="NAME", help="[default: the protocol's own]")
@click.option("--model", metavar="FILE", help="For the controller, instead of the shipped one.")
@click.option("--config", type=Path, metavar="FILE", help="TOML. Flags override it.")
def ground(config: Path | None, **flags: Any) -> None:
    """Run the ground station, its live map and its controllers, until SIGTERM or Ctrl-C."""
    settings = load_ground_config(config, flags)
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("fanetd").setLevel(logging.INFO)
    from fanetd.ground.station import Station

    asyncio.run(Station(settings).run())
