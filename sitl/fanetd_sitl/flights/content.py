"""What a flight file holds, whatever its format."""

from dataclasses import dataclass, field

import numpy as np
import pymap3d
from numpy.typing import NDArray

from fanetd.autopilot.items import MissionItem
from fanetd.core.motion.state import Vector

FURTHEST_M = 1e6

Track = NDArray[np.float64]
"""Rows of time, x, y and z, in order of time."""


class BadFlight(Exception):
    """The cause, to follow the file's name in a message."""


@dataclass
class MissionFile:
    items: list[MissionItem]
    """Item 0 is home."""
    speed: float | None = None
    warnings: list[str] = field(default_factory=list)
    is_endless: bool = False

    @property
    def origin(self) -> Vector:
        home = self.items[0]
        return home.latitude, home.longitude, home.altitude


@dataclass
class TrackFile:
    tracks: dict[str, Track]
    """By the name that the file gives each node, in order."""
    origin: Vector | None = None
    """Where x, y and z are zero, if the file has latitudes and longitudes."""
    warnings: list[str] = field(default_factory=list)


def to_local(track: Track, origin: Vector) -> Track:
    """From rows of time, latitude, longitude and altitude."""
    return np.column_stack([track[:, 0], *pymap3d.geodetic2enu(*track.T[1:], *origin)])
