"""Reads motion from CSV with the columns time_s, node, x_m, y_m and z_m."""

import csv
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fanetd.errors import UserError
from fanetd.files import read_text

COLUMNS = ("time_s", "node", "x_m", "y_m", "z_m")
MAX_BYTES = 200_000_000

Track = NDArray[np.float64]
"""Rows of time, x, y and z, in order of time."""


def read_trace(path: Path) -> list[Track]:
    """A track per node, in the order of the nodes' numbers."""
    lines = read_text(path, MAX_BYTES).splitlines()
    for skipped, line in enumerate(lines[:20], 1):  # noqa: B007
        delimiter = max(",;\t|", key=line.count)
        header = [
            name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter), [])
        ]
        if set(COLUMNS) <= set(header):
            break
    else:
        raise UserError(f"{path} needs a header row with the columns {', '.join(COLUMNS)}")
    places = [header.index(name) for name in COLUMNS]
    rows: dict[float, list[list[float]]] = {}
    for number, row in enumerate(csv.reader(lines[skipped:], delimiter=delimiter), skipped + 1):
        if not "".join(row).strip():
            continue
        try:
            time, node, x, y, z = values = [float(row[place]) for place in places]
        except (ValueError, IndexError):
            raise UserError(f"{path}, line {number}: expected five numbers, found {row}") from None
        if not all(abs(value) < 1e12 for value in values):
            raise UserError(f"{path}, line {number}: {row} is out of range")
        rows.setdefault(node, []).append([time, x, y, z])
    if not rows:
        raise UserError(f"{path} has no rows below its header")
    return [np.array(sorted(rows[node], key=lambda row: row[0])) for node in sorted(rows)]
