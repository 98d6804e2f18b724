"""Reads where the drones are, from CSV."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pymap3d

from fanetd.core.motion.geodesy import angles_of, look_angles, to_ecef
from fanetd.errors import UserError
from fanetd.files import read_text
from fanetd.tables import PLACE_NAMES, BadTable, NoHeader, Table
from fanetd.topology.rings import Array

MAX_BYTES = 4 << 20
NAMES = PLACE_NAMES | {"node": PLACE_NAMES["node"] + " name"}


@dataclass
class Swarm:
    ids: list[str]
    positions: Array
    """Metres east, north and up. For degrees, from sea level under the first drone."""
    degrees: Array | None
    warnings: list[str]

    def aim(self, drone: int, peer: int) -> tuple[float, float]:
        """Azimuth and elevation, against the drone's own north and level."""
        if self.degrees is None:
            east, north, up = self.positions[peer] - self.positions[drone]
            return angles_of((east, north, up))
        return look_angles(to_ecef(*self.degrees[drone]), to_ecef(*self.degrees[peer]))


def read_swarm(path: Path) -> Swarm:
    try:
        table = Table(read_text(path, MAX_BYTES).splitlines(keepends=True), NAMES)
        places = _places(table)
    except NoHeader:
        raise UserError(
            f"{path} needs a header with the columns id, x_m, y_m, z_m or id, lat, lon, alt_m"
        ) from None
    except BadTable as cause:
        raise UserError(f"{path}: {cause}") from None
    rows, warnings = np.array([*places.values()]), table.warnings
    if "node" not in table.columns:
        warnings.append("it has no id column, so the drones are numbered from 0")
    if len(np.unique(rows, axis=0)) < len(rows):
        warnings.append("some drones are in the very same place, so their angles mean nothing")
    if table.is_local:
        if 0 < np.ptp(rows[:, :2], axis=0).max() < 1:  # a GIS exports degrees as X and Y
            raise UserError(
                f"{path}: every drone is within a metre of the others, seen from above. "
                "If these are degrees, name the columns lat and lon"
            )
        return Swarm([*places], rows, None, warnings)
    local = np.column_stack(pymap3d.geodetic2enu(*rows.T, *rows[0, :2], 0))
    return Swarm([*places], local, rows, warnings)


def _places(table: Table) -> dict[str, list[float]]:
    places: dict[str, list[float]] = {}
    for line, cells in table.rows():
        name, place = table.node(line, cells) or str(len(places)), table.place(line, cells)
        if re.search(r"[\x00-\x1f\x7f-\x9f]", name):
            raise BadTable(f"line {line}: the id {name[:40]!r} holds a control character")
        if name.lower() in ("total", "sum", "average"):
            raise BadTable(f"line {line} is a spreadsheet's {name} row, not a drone: remove it")
        if places.setdefault(name, place) != place:
            raise BadTable(f"line {line} puts {name} in a second place: give each drone one row")
    return places
