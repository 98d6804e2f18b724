"""What a protocol reads of its node's links, radio and motion."""

from __future__ import annotations

from math import hypot, inf
from typing import TYPE_CHECKING

from fanetd.core.links.link import Link
from fanetd.core.motion.state import Forecast

if TYPE_CHECKING:
    from fanetd.core.node import Node


def is_two_way(link: Link) -> bool:
    """It has not been given up, and its far end more likely hears us than not."""
    return link.due < inf and link.deaf <= 0.5


def known_range_m(node: Node) -> float | None:
    """The radio's range, as assumed or as learned so far."""
    curve = node.radio.curve
    return curve.reach if curve.known else None


def speed(motion: Forecast | None) -> float:
    return hypot(motion.vx, motion.vy, motion.vz) if motion else 0.0
