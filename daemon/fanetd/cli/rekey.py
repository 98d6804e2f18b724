import json
import time
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

import click

from fanetd import keys
from fanetd.cli.common import format_table, json_option
from fanetd.cli.station import (
    POLL_EVERY_S,
    ask_station,
    ground_key_option,
    secret_of,
    station_option,
    wait_option,
)
from fanetd.errors import UserError
from fanetd.ground.logic.orders import fingerprint
from fanetd.ground.logic.rotation import STEPS

file_argument = click.argument("key_file", type=Path)


@click.group()
def rekey() -> None:
    """Change the swarm key with no outage.

    Over the air, use `start`. By hand, use `add`, `switch` and `finish` in turn, and after each
    give the file to every node.
    """


@rekey.command()
@ground_key_option
@click.option(
    "--leave-out",
    type=IPv4Address,
    metavar="ADDRESS",
    multiple=True,
    help="A node that must not get the new key; may be repeated.",
)
@click.option(
    "--trust",
    type=IPv4Address,
    metavar="ADDRESS",
    multiple=True,
    help="Accept that this node's own key has changed; may be repeated.",
)
@click.option("--allow-unsaved", is_flag=True, help="Go on even if a node cannot save the key.")
@wait_option
@click.option("--yes", is_flag=True, help="Do not ask to confirm the members.")
@station_option
def start(
    ground_key: Path,
    leave_out: list[IPv4Address],
    trust: list[IPv4Address],
    allow_unsaved: bool,
    wait: int,
    yes: bool,
    state_dir: Path,
) -> None:
    """Have the running ground station give every node a new key."""
    request = {
        "command": "rekey",
        "secret": secret_of(ground_key),
        "leave_out": [*map(int, leave_out)],
        "trust": [*map(int, trust)],
        "allow_unsaved": allow_unsaved,
    }
    members = ask_station(state_dir, request)
    click.echo(format_table([["Member", "Its own key"], *members.items()]), err=True)
    if not yes:
        click.confirm("Give the new key to these, and cut off all others?", abort=True, err=True)
    ask_station(state_dir, request | {"confirmed": members})
    _watch(state_dir, time.monotonic() + wait)
    click.echo(f"A node that was not a member needs a copy of {state_dir / keys.ROTATED_FILE}.")


def _watch(state_dir: Path, deadline: float) -> None:
    shown = None
    while rotation := ask_station(state_dir, {"command": "keys"})["rotation"]:
        if rotation["done"]:
            click.echo(_progress(rotation))
            return
        if time.monotonic() >= deadline:
            raise UserError(f"not finished, but the station carries on.\n{_progress(rotation)}")
        if rotation["step"] != shown:
            shown = rotation["step"]
            click.echo(_progress(rotation | {"waiting": {}}), err=True)
        time.sleep(POLL_EVERY_S)
    raise UserError("the station has restarted, or its key file has changed: start again")


def _progress(rotation: dict[str, Any]) -> str:
    if rotation["done"]:
        return "Every member has the new key, and no other."
    waiting = "".join(f"\n  waiting for {at}: {why}" for at, why in rotation["waiting"].items())
    return f"Step {rotation['step']} of {len(STEPS)}: {rotation['doing']}{waiting}"


@rekey.command()
@station_option
@json_option
def status(state_dir: Path, as_json: bool) -> None:
    """Show how far a change over the air has come."""
    state = ask_station(state_dir, {"command": "keys"})
    if as_json:
        click.echo(json.dumps(state))
        return
    _show_ring(state["keys"])
    click.echo(_progress(state["rotation"]) if state["rotation"] else "No change is under way.")


@rekey.command()
@file_argument
@station_option
def add(key_file: Path, state_dir: Path) -> None:
    """By hand, step 1: add a new key to KEY_FILE, to be accepted but not yet used."""
    content = _read_for("add", key_file)
    # The file's own key would let a drone back in that a change over the air has left out.
    if (in_use := keys.Keyring(key_file, state_dir).keys) != keys.ring_of(content):
        click.echo(f"Beginning from the key changed over the air, in {state_dir}.", err=True)
        content[keys.SWARM] = in_use
    _rewrite(key_file, content | {keys.NEXT: [keys.new_key()]})


@rekey.command()
@file_argument
def switch(key_file: Path) -> None:
    """By hand, step 2: seal with the new key, and still accept the old one."""
    content = _read_for("switch", key_file)
    ring = content[keys.NEXT] + content[keys.SWARM]
    _rewrite(key_file, content | {keys.SWARM: ring, keys.NEXT: []})


@rekey.command()
@file_argument
def finish(key_file: Path) -> None:
    """By hand, step 3: forget the old key."""
    content = _read_for("finish", key_file)
    _rewrite(key_file, content | {keys.SWARM: content[keys.SWARM][:1]})


def _next_step(content: keys.KeyFile) -> str:
    return "switch" if content[keys.NEXT] else "finish" if len(content[keys.SWARM]) > 1 else "add"


def _read_for(step: str, key_file: Path) -> keys.KeyFile:
    content = keys.read_swarm_file(key_file)
    if (due := _next_step(content)) != step:
        raise UserError(f"the next step for {key_file} is `fanetd rekey {due}`")
    return content


def _rewrite(key_file: Path, content: keys.KeyFile) -> None:
    keys.write_key_file(key_file, content, replace=True)
    _show_ring([*map(fingerprint, keys.ring_of(content))])
    due = _next_step(content)
    then = "" if due == "add" else f" Only then run `fanetd rekey {due}`."
    click.echo(f"Copy {key_file} to every node, and reload or restart each.{then}", err=True)


def _show_ring(fingerprints: list[str]) -> None:
    click.echo(f"Keys, the one that seals first: {' '.join(fingerprints)}")
