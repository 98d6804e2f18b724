"""What the commands that work through the running ground station share."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import click

from fanetd.errors import UserError
from fanetd.ground.config import STATE_FOLDER
from fanetd.host.control import NobodyListens, ask
from fanetd.keys import read_ground_secret

POLL_EVERY_S = 0.3

station_option = click.option(
    "--state-dir",
    type=Path,
    metavar="DIR",
    default=STATE_FOLDER,
    show_default=True,
    help="The ground station's.",
)
ground_key_option = click.option(
    "--ground-key", type=Path, metavar="FILE", required=True, help="Signs the orders."
)
wait_option = click.option(
    "--wait",
    type=click.IntRange(0),
    metavar="SECONDS",
    default=120,
    show_default=True,
    help="How long to watch. The station carries on afterwards.",
)


def secret_of(ground_key: Path) -> str:
    return b64encode(read_ground_secret(ground_key)).decode()


def ask_station(state_dir: Path, request: dict[str, Any]) -> Any:
    try:
        return ask(state_dir, request)
    except NobodyListens:
        raise UserError(
            f"no ground station is listening in {state_dir}: "
            "start `fanetd ground`, and give both commands the same --state-dir"
        ) from None
