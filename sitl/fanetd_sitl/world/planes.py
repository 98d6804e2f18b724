"""Divides a scenario's drones among its planes, each with its own heights, speeds and range."""

from collections.abc import Sequence
from itertools import accumulate

from fanetd_sitl.scenarios.schema import Plane, Scenario


def plane_numbers(planes: Sequence[Plane], drones: int) -> list[int]:
    """Each drone's. The first drones fill the first plane."""
    ends = list(accumulate(plane.share for plane in planes))
    return [sum(end * drones < (drone + 0.5) * ends[-1] for end in ends) for drone in range(drones)]


def planes_of(scenario: Scenario) -> list[Plane]:
    """Each drone's, or none at all if the scenario has no planes."""
    planes = scenario.planes
    return [planes[number] for number in plane_numbers(planes, scenario.drones)] if planes else []
