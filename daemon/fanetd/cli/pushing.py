"""`fanetd model push`, `rollback` and `status`. They need neither torch nor onnx."""

import json
import re
import time
from base64 import b64encode
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

import click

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
from fanetd.inference.refusal import Refused

SHOW_EVERY_S = 2.0
DEFAULT_KB_PER_S = 30

Nodes = list[dict[str, Any]]

to_option = click.option(
    "--to",
    type=IPv4Address,
    metavar="ADDRESS",
    multiple=True,
    help="Only this node; may be repeated.  [default: every node that runs a model]",
)


@click.command()
@click.argument("file", type=Path)
@ground_key_option
@to_option
@click.option(
    "--rate",
    type=click.IntRange(1, 10_000),
    metavar="KB",
    default=DEFAULT_KB_PER_S,
    show_default=True,
    help="The most kilobytes a second, to all nodes together.",
)
@wait_option
@station_option
@json_option
def push(file: Path, rate: int, **options: Any) -> None:
    """Have the running ground station send an ONNX model to the aircraft.

    Each tries it first, and keeps its old model if the new one is unfit. Exits with 1 unless
    every node flies it.
    """
    content = b64encode(_read_whole(file)).decode()
    _order({"command": "push", "content": content, "bytes_per_s": rate * 1000}, **options)


def _read_whole(file: Path) -> bytes:
    """Spares the mesh a file that no node could take. All else is for the nodes to judge."""
    from fanetd.inference.admission import open_model
    from fanetd.inference.loading import read_model

    if file.suffix.lower() == ".json":
        raise UserError(f"{file}: a Q-table cannot be pushed. Give it to each node as `model`")
    content = read_model(file)
    try:
        open_model(content)
    except Refused as refusal:
        if refusal.reason == "cut-off":
            raise refusal.naming(file) from None
    return content


@click.command()
@click.argument("model_id", required=False)
@ground_key_option
@to_option
@wait_option
@station_option
@json_option
def rollback(model_id: str | None, **options: Any) -> None:
    """Undo a push: nodes that fly MODEL_ID go back to the model that they flew before it.

    By default it is the latest push. Nodes that never took that model do not change.
    """
    if model_id is not None and not re.fullmatch("[0-9a-f]{12}", model_id):
        raise UserError(f"{model_id!r} is no model's id: `fanetd model status` lists them")
    _order({"command": "rollback", "model": model_id}, **options)


@click.command()
@station_option
@json_option
def status(state_dir: Path, as_json: bool) -> None:
    """Show each node's model, and how far its last push or rollback has come."""
    _show(ask_station(state_dir, {"command": "models"}), as_json)


def _order(
    request: dict[str, Any],
    ground_key: Path,
    to: list[IPv4Address],
    wait: int,
    state_dir: Path,
    as_json: bool,
) -> None:
    job = ask_station(state_dir, request | {"secret": secret_of(ground_key), "to": [*map(int, to)]})
    click.echo(f"Model {job['model']}: {request['command']} to {', '.join(job['to'])}", err=True)
    if job["unreported"] and not to:
        click.echo(f"Left out, having sent no report: {', '.join(job['unreported'])}", err=True)
    nodes = _watch(state_dir, job, time.monotonic() + wait)
    _show(nodes, as_json)
    refused = [f"{each['address']} ({why})" for each in nodes if (why := each["order"]["refusal"])]
    if refused:
        raise UserError(f"refused by {', '.join(refused)}")
    if not all(each["order"]["ended"] for each in nodes):
        raise UserError("not finished, but the station carries on: see `fanetd model status`")


def _watch(state_dir: Path, job: dict[str, Any], deadline: float) -> Nodes:
    show_at, shown = time.monotonic() + SHOW_EVERY_S, ""
    while True:
        everyone = ask_station(state_dir, {"command": "models"})
        nodes = [each for each in everyone if each["order"] and each["order"]["job"] == job["job"]]
        if len(nodes) < len(job["to"]):
            raise UserError("the station has restarted, or has been given a newer order")
        waiting = [each for each in nodes if not each["order"]["ended"]]
        if not waiting or time.monotonic() >= deadline:
            return nodes
        first = f"{waiting[0]['address']}: {waiting[0]['order']['state']}"
        progress = f"{len(nodes) - len(waiting)} of {len(nodes)} have answered; {first}"
        if progress != shown and time.monotonic() >= show_at:
            show_at, shown = time.monotonic() + SHOW_EVERY_S, progress
            click.echo(progress, err=True)
        time.sleep(POLL_EVERY_S)


def _show(nodes: Nodes, as_json: bool) -> None:
    headings = ["Node", "Flies", "From", "Last order", "State"]
    click.echo(json.dumps(nodes) if as_json else format_table([headings, *map(_row, nodes)]))


def _row(node: dict[str, Any]) -> list[str | None]:
    model, order = node["model"] or {}, node["order"] or {}
    return [
        node["address"] + " (silent)" * node["stale"],
        (model["id"] or "none") + " (unsaved)" * (not model["saved"]) if model else None,
        model.get("source"),
        order.get("what"),
        order.get("state"),
    ]
