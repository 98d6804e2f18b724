"""Where the two antennas should point, as plain data for their driver and for `fanetd status`."""

from ipaddress import IPv4Address
from math import dist
from typing import Any

from fanetd.core.motion.geodesy import look_angles
from fanetd.core.ring.seat import Seat
from fanetd.core.ring.service import Ring

VERSION = 1
POINT_EVERY_S = 0.05


def describe_pointing(ring: Ring, now: float) -> dict[str, Any]:
    seat = ring.seat
    return {
        "version": VERSION,
        "state": _state(ring),
        "members": len(seat.members) if seat else 0,
        "hears": bool(seat and seat.hears(now)),
        "transmit": seat and _aim(seat, seat.after, now),
        "receive": seat and _aim(seat, seat.before, now),
    }


def _state(ring: Ring) -> str:
    if ring.seat:
        return "up" if ring.is_up else "down"
    return "no plan" if ring.member else "no radio"


def _aim(seat: Seat, place: int, now: float) -> dict[str, Any]:
    """The angles are None while either position is unknown."""
    aim: dict[str, Any] = {"peer": str(IPv4Address(seat.members[place].address))}
    own, other = seat.position(seat.place, now), seat.position(place, now)
    if not (own and other):
        return aim | dict.fromkeys(("azimuth_deg", "elevation_deg", "distance_m"))
    here, there = own.at(now), other.at(now)
    azimuth, elevation = look_angles(here, there)
    return aim | {
        "azimuth_deg": round(azimuth, 2) % 360,
        "elevation_deg": round(elevation, 2),
        "distance_m": round(dist(here, there), 1),
    }
