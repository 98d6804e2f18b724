from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from fanetd.cli.common import json_option, print_json_array
from fanetd.config import DEFAULT_PORT
from fanetd.errors import UserError
from fanetd.host.observing import observer_keys
from fanetd.keys import read_keys
from fanetd.plugins import load_stack
from fanetd.recorder.capture import CutShort
from fanetd.recorder.datagrams import read_datagrams
from fanetd.recorder.frames import describe_frame
from fanetd.recorder.playback import Playback
from fanetd.recorder.recorder import FOLDER_NAME
from fanetd.recorder.segment import SUFFIX, is_segment, segments_in

Entry = dict[str, Any]


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--key-file",
    "key_files",
    type=Path,
    metavar="PATH",
    multiple=True,
    required=True,
    help="The swarm key. Repeat it if the key was changed in flight.",
)
@click.option("--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, help="In a capture.")
@click.option("--protocol", metavar="NAME", default="predictive", help="If your own was flown.")
@click.option("--policy", metavar="NAME", help="If your own was flown.")
@json_option
def decode(
    path: Path,
    key_files: tuple[Path, ...],
    port: int,
    protocol: str,
    policy: str | None,
    as_json: bool,
) -> None:
    """Read a packet capture or a flight record.

    PATH is a pcap or pcapng file, a daemon's state folder, or one segment of the record in it. A
    record is replayed through the routing core; the exit status is 1 if that decides differently.
    """
    keys = [key for file in key_files for key in read_keys(file)]
    keys += observer_keys(keys)
    if path.is_dir() or is_segment(path):
        stack = load_stack(protocol, policy)
        plugins = {stack.protocol.__module__, stack.policy.__module__}
        _decode_record([Playback(each, keys, plugins) for each in _segments(path)], as_json)
    else:
        _print(_read_capture(path, port, keys), None if as_json else _frame_line)


def _segments(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := segments_in(path) or segments_in(path / FOLDER_NAME):
        return found
    raise UserError(f"there is no flight record (*{SUFFIX}) in {path}")


def _decode_record(playbacks: list[Playback], as_json: bool) -> None:
    def route_changes() -> Iterator[Entry]:
        for playback in playbacks:
            yield from playback.route_changes()
            click.echo(f"{playback.path.name}: {playback.summary()}", err=True)

    _print(route_changes(), None if as_json else _change_line)
    if not any(playback.inputs for playback in playbacks):
        raise UserError("nothing could be replayed")
    if any(playback.differences for playback in playbacks):
        raise UserError("the replay did not make the recorded decisions")


def _read_capture(path: Path, port: int, keys: list[bytes]) -> Iterator[Entry]:
    found = opened = 0
    try:
        with path.open("rb") as file:
            for datagram in read_datagrams(file, port):
                yield (frame := describe_frame(datagram, tuple(keys)))
                found, opened = found + 1, opened + ("boot" in frame)
    except CutShort as problem:
        click.echo(f"{path}: {problem}", err=True)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UserError as error:
        raise UserError(f"cannot read {path}: {error}") from None
    click.echo(f"{found} frames to UDP port {port}, of which the keys opened {opened}", err=True)


def _print(entries: Iterator[Entry], as_line: Callable[[Entry], str] | None) -> None:
    """Without `as_line`, as JSON."""
    if as_line:
        for entry in entries:
            click.echo(f"{_clock(entry['time'])}  {as_line(entry)}")
    else:
        print_json_array(entries)


def _clock(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def _frame_line(frame: Entry) -> str:
    to = "all" if frame["to"] == "255.255.255.255" else frame["to"]
    details = [frame.get("reason"), _place(frame.get("position"))]
    details += [f"{key} {len(frame[key])}" for key in ("hears", "routes") if key in frame]
    heading = f"{frame['from']} > {to}  {frame['kind']}  {frame['bytes']} bytes"
    return "  ".join(filter(None, [heading, *details]))


def _change_line(change: Entry) -> str:
    way = f"via {change['next_hop']}" if change["next_hop"] else "withdrawn"
    details = [_place(change["position"])]
    if link := change["link"]:
        details.append(f"link delivers {link['data_delivery']:.0%}")
    return "  ".join(filter(None, [f"{change['destination']} {way}", *details]))


def _place(position: list[float] | None) -> str | None:
    return "at {:.6f},{:.6f},{:.0f}".format(*position) if position else None
