"""Keeps an aircraft's place in its mission, from the items and targets that it reports."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from math import dist, hypot, sqrt

from msgspec.structs import replace

from fanetd.autopilot.items import MissionItem
from fanetd.autopilot.mission import JUMPS, Progress, Step, Unflyable, walk
from fanetd.core.motion.intent import Waypoint
from fanetd.core.motion.state import Vector, difference, dot

STEPS_AHEAD = 6
MOST_WAYPOINTS = 100
SAME_PLACE_M = 3.0
_NO_OP = MissionItem(0)


class Itinerary:
    def __init__(self, items: Sequence[MissionItem], home: Vector) -> None:
        self._items = items
        self._home = home
        self.steps: list[Step] = []
        """The step being flown and the next few; none if the path is unknown."""
        self._begin(Progress(1, home, home))

    def _begin(self, progress: Progress) -> None:
        self._walk = walk(self._items, progress)
        self.steps = []
        self._advance(0)

    def _advance(self, steps: int) -> None:
        del self.steps[:steps]
        with suppress(Unflyable):
            for step in islice(self._walk, STEPS_AHEAD - len(self.steps)):
                self.steps.append(step)

    def go_to_item(self, seq: int) -> None:
        """Autopilots do not report jumps, so they are counted by following the mission along."""
        for ahead, step in enumerate(self.steps):
            if step.start.seq == seq:
                self._advance(ahead)
                return
        jumps_taken = self.steps[0].start.jumps_taken if self.steps else {}
        self._begin(replace(self._straight_to(seq), jumps_taken=jumps_taken))

    def _straight_to(self, seq: int) -> Progress:
        """The state at an item that was reached by some unknown way."""
        progress = Progress(1, self._home, self._home)
        items = [_NO_OP if item.command in JUMPS else item for item in self._items]
        with suppress(Unflyable):
            for step in walk(items, progress):
                progress = step.start
                if progress.seq >= seq:
                    break
        return replace(progress, seq=seq)

    def go_to_target(self, target: Vector, within: int = 2) -> bool:
        """Move on to the step, among the next `within`, that flies to `target`, if one does."""
        for ahead, step in enumerate(self.steps[:within]):
            if find_target(step.waypoints, target) is not None:
                self._advance(ahead)
                return True
        return False

    def waypoints(self, target: Vector | None) -> list[Waypoint]:
        """The way ahead. The autopilot's own `target` overrules the mission."""
        ahead = [each for step in self.steps for each in step.waypoints[:MOST_WAYPOINTS]]
        if target:
            return aim_at(target, ahead[:MOST_WAYPOINTS])
        return ahead[:MOST_WAYPOINTS]


def find_target(waypoints: Sequence[Waypoint], target: Vector) -> int | None:
    """Height decides only between waypoints at one place: it can follow unknown terrain."""
    matches = [
        index
        for index, each in enumerate(waypoints)
        if not each.on_curve and level_distance(each.position, target) < SAME_PLACE_M
    ]
    if not matches:
        return None
    run = [index for place, index in enumerate(matches) if index == matches[0] + place]
    return min(run, key=lambda index: round(dist(waypoints[index].position, target)))


def aim_at(target: Vector, waypoints: list[Waypoint]) -> list[Waypoint]:
    """The waypoints from `target` on, with the curve that leads to it."""
    index = find_target(waypoints, target)
    if index is None:
        return [Waypoint(target, hold=0.0), *waypoints]
    first = index
    while first and waypoints[first - 1].on_curve:
        first -= 1
    corrected = replace(waypoints[index], position=target)
    return [*waypoints[first:index], corrected, *waypoints[index + 1 :]]


def level_distance(a: Vector, b: Vector) -> float:
    """The distance between two nearby positions, height aside."""
    # The vertical of the WGS 84 ellipsoid.
    up = a[0], a[1], a[2] * 1.0067395
    offset = difference(b, a)
    height = dot(offset, up) / hypot(*up)
    return sqrt(max(0.0, dot(offset, offset) - height**2))
