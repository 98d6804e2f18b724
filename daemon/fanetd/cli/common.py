"""Options and output that several commands share."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
state_dir_option = click.option(
    "--state-dir", type=Path, metavar="DIR", help="The daemon's, if it was given one."
)


def print_json_array(entries: Iterable[object]) -> None:
    """As they come, so that memory does not grow with their number."""
    before = "["
    for entry in entries:
        print(before + json.dumps(entry), end="")
        before = ",\n"
    print("[]" if before == "[" else "]")


def format_table(rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns; None is shown as a dash."""
    cells = [["-" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def format_records(columns: Mapping[str, str], records: Sequence[Mapping[str, Any]]) -> str:
    """A table of the keys that `columns` gives for each heading."""
    rows = [[record[key] for key in columns.values()] for record in records]
    return format_table([list(columns), *rows])
