import asyncio
import logging
import signal
from pathlib import Path
from typing import Any

import click


def _parse_position(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        latitude, longitude, altitude = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("give LAT,LON,ALT, such as 51.5,-0.12,35") from None
    return [latitude, longitude, altitude]


@click.command()
@click.option("--interface", metavar="IF", help="The radio. Its IPv4 address is this node's name.")
@click.option("--key-file", metavar="PATH", help="The swarm key, from `fanetd keygen`.")
@click.option(
    "--mavlink",
    metavar="ENDPOINT",
    help="The autopilot: udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or serial:DEVICE:BAUD.",
)
@click.option("--system-id", type=int, help="This vehicle's, if others share its MAVLink stream.")
@click.option(
    "--position",
    metavar="LAT,LON,ALT",
    callback=_parse_position,
    help="For a ground node: degrees, and metres above sea level.",
)
@click.option("--mesh", metavar="PREFIX", help="The swarm's addresses.  [default: the interface's]")
@click.option(
    "--state-dir", metavar="DIR", help="For the control socket, flight record and rotated keys."
)
@click.option("--protocol", metavar="NAME", help="[default: predictive]")
@click.option("--policy", metavar="NAME", help="[default: the protocol's own]")
@click.option("--model", metavar="FILE", help="Fly this model instead of the shipped one.")
@click.option(
    "--observe-only/--no-observe-only",
    default=None,
    help="Choose routes but install none, while another router is in charge.",
)
@click.option(
    "--courier", is_flag=True, help="Hold and carry the datagrams sent to 127.0.0.1:6738."
)
@click.option("--config", type=Path, metavar="FILE", help="TOML. Flags override it.")
def run(config: Path | None, **flags: Any) -> None:
    """Run the router on this machine, until SIGTERM or Ctrl-C.

    SIGUSR2 stops it for a restart and keeps the routes. SIGHUP reloads the key file.
    """
    # Signals wait for their handlers, or an early stop would leave the last process's routes.
    signal.pthread_sigmask(
        signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGINT, signal.SIGUSR2, signal.SIGHUP}
    )
    from fanetd.config import load_config

    settings = load_config(config, flags)
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("fanetd").setLevel(logging.INFO)
    from fanetd.daemon import Daemon

    asyncio.run(Daemon(settings).run())
