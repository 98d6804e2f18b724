"""GPSR's way round a void: the right-hand rule on a planar graph, seen from above.

Points in the horizontal plane are complex numbers, with the destination at 0.
"""

from cmath import phase
from math import hypot, tau

from msgspec import Struct, structs

from fanetd.core.motion.state import Vector, difference, dot


class Walk(Struct, frozen=True, gc=False):
    """What a packet in perimeter mode carries."""

    began_at: complex
    began_from_m: float
    """The distance to the destination there, height included."""
    face_entered_at: complex
    first_edge: tuple[int, int] | None = None
    came_from: complex | None = None


def flatten(position: Vector, target: Vector) -> complex:
    """Metres east and north of `target`."""
    x, y, z = target
    level = hypot(x, y)
    east = (-y / level, x / level, 0.0) if level else (0.0, 1.0, 0.0)
    radius = hypot(level, z) or 1.0
    north = -z * east[1] / radius, z * east[0] / radius, level / radius
    offset = difference(position, target)
    return complex(dot(offset, east), dot(offset, north))


def gabriel_edges(here: complex, neighbours: dict[int, complex]) -> dict[int, complex]:
    """Those with no other neighbour inside the circle that has the edge as its diameter."""
    return {
        address: there
        for address, there in neighbours.items()
        if not any(
            ((here - other) * (there - other).conjugate()).real < 0 for other in neighbours.values()
        )
    }


def crossing(a: complex, b: complex, start: complex) -> complex | None:
    """Where the edge from `a` to `b` cuts the line from `start` to the destination."""
    if not start:
        return None
    a, b = a / start, b / start  # which lays that line along the real axis, from 1 to 0
    if a.imag * b.imag >= 0:
        return None
    along = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag)
    return along * start if 0 <= along <= 1 else None


def step(
    walk: Walk, own: int, here: complex, neighbours: dict[int, complex]
) -> tuple[int, Walk] | None:
    """The next node and the walk from then on, or None once the face has been toured."""
    edges = gabriel_edges(here, neighbours)
    reference = phase((walk.came_from or 0) - here)
    # Anticlockwise. The edge of arrival comes last, at a full turn.
    for address in sorted(edges, key=lambda at: (phase(edges[at] - here) - reference) % tau or tau):
        cut = crossing(here, edges[address], walk.began_at)
        if cut is not None and abs(cut) < abs(walk.face_entered_at) - 1:
            walk = structs.replace(walk, face_entered_at=cut, first_edge=None)
        elif walk.first_edge == (own, address):
            return None
        else:
            first_edge = walk.first_edge or (own, address)
            return address, structs.replace(walk, first_edge=first_edge, came_from=here)
    return None
