"""What mission items mean. The predictor and the simulator's flights both read them here.

Item 0 is home, as in ArduPilot. Places called `place` or `home` are geodetic, with the altitude
above sea level; positions are ECEF.
"""

from collections.abc import Iterator, Sequence
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from fanetd.autopilot import curves
from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import ABOVE_HOME, ABOVE_SEA, ABOVE_TERRAIN, MissionItem, is_on_earth
from fanetd.core.motion.geodesy import to_ecef
from fanetd.core.motion.intent import Waypoint
from fanetd.core.motion.state import MAX_SPEED, Vector, difference

# ArduCopter's defaults.
RETURN_HEIGHT_M = 15.0
RETURN_HOLD_S = 5.0
CIRCLE_RADIUS_M = 10.0
MOST_TURNS = 255

TAKE_OFF = (mavlink.MAV_CMD_NAV_TAKEOFF, mavlink.MAV_CMD_NAV_VTOL_TAKEOFF)
LAND = (mavlink.MAV_CMD_NAV_LAND, mavlink.MAV_CMD_NAV_VTOL_LAND)
RETURN = mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH
JUMPS = (mavlink.MAV_CMD_DO_JUMP, mavlink.MAV_CMD_DO_JUMP_TAG)
_SCRIPTED = (mavlink.MAV_CMD_NAV_SCRIPT_TIME, mavlink.MAV_CMD_NAV_ATTITUDE_TIME)
_AT_REST = (0.0, 0.0, 0.0)


class Unflyable(Exception):
    """The path cannot be known from this item on."""

    def __init__(self, seq: int, item: MissionItem, reason: str) -> None:
        super().__init__(f"item {seq} ({item.name}) {reason}")


class Progress(Struct, frozen=True):
    """The state of a mission as item `seq` begins."""

    seq: int
    home: Vector
    place: Vector
    tangent: Vector = _AT_REST
    speed: float | None = None
    jumps_taken: dict[int, int] = {}


class Step(Struct, frozen=True):
    """One item that moves or holds the aircraft."""

    start: Progress
    command: int
    waypoints: list[Waypoint]


def moves_aircraft(item: MissionItem) -> bool:
    return 0 < item.command < mavlink.MAV_CMD_NAV_LAST or item.command in _SCRIPTED


def walk(items: Sequence[MissionItem], progress: Progress) -> Iterator[Step]:
    """The steps in the order flown, which an endless jump makes endless. Raises `Unflyable`."""
    while (progress := _skip_to_motion(items, progress)).seq < len(items):
        item = items[progress.seq]
        waypoints, after = _fly(items, progress)
        yield Step(progress, item.command, waypoints)
        if item.command == RETURN or waypoints[-1].hold == inf:
            return
        progress = after


def return_path(place: Vector, home: Vector) -> list[Waypoint]:
    """Climb if low, fly home, wait and land."""
    altitude = max(place[2], home[2] + RETURN_HEIGHT_M)
    return [
        Waypoint(to_ecef(*place[:2], altitude), hold=1.0),
        Waypoint(to_ecef(*home[:2], altitude), hold=RETURN_HOLD_S),
        Waypoint(to_ecef(*home), hold=inf),
    ]


def _skip_to_motion(items: Sequence[MissionItem], progress: Progress) -> Progress:
    """Carry out the items that take no time."""
    jumped_from = set()
    while (seq := progress.seq) < len(items) and not moves_aircraft(item := items[seq]):
        first, second = item.params[:2]
        if item.command in JUMPS and (second < 0 or progress.jumps_taken.get(seq, 0) < second):
            if seq in jumped_from:
                raise Unflyable(seq, item, "loops without passing a waypoint")
            jumped_from.add(seq)
            taken = progress.jumps_taken | {seq: progress.jumps_taken.get(seq, 0) + 1}
            progress = replace(progress, seq=_jump_target(items, seq), jumps_taken=taken)
            continue
        # Speed types above 1 are climb and descent; a speed of -2 restores the default.
        if item.command == mavlink.MAV_CMD_DO_CHANGE_SPEED and first <= 1:
            if 0 < second <= MAX_SPEED or second == -2:
                progress = replace(progress, speed=second if second > 0 else None)
        elif item.command == mavlink.MAV_CMD_DO_SET_HOME:
            progress = replace(progress, home=progress.place if first else _place(item, progress))
        progress = replace(progress, seq=seq + 1)
    return progress


def _jump_target(items: Sequence[MissionItem], seq: int) -> int:
    jump = items[seq]
    wanted = int(jump.params[0])
    if jump.command == mavlink.MAV_CMD_DO_JUMP_TAG:
        for index, item in enumerate(items):
            if item.command == mavlink.MAV_CMD_JUMP_TAG and item.params[0] == wanted:
                return index
        raise Unflyable(seq, jump, f"jumps to tag {wanted}, which no item has")
    if not 0 < wanted < len(items):
        raise Unflyable(seq, jump, f"jumps to item {wanted}, but items are 1 to {len(items) - 1}")
    return wanted


def _place(item: MissionItem, progress: Progress) -> Vector:
    """Zero keeps the present coordinates or altitude. Terrain is taken as level with home."""
    if item.frame not in ABOVE_SEA + ABOVE_HOME + ABOVE_TERRAIN and item.has_place:
        raise Unflyable(progress.seq, item, f"is in frame {item.frame}, which is not a global one")
    if not is_on_earth(item.latitude, item.longitude, item.altitude):
        raise Unflyable(progress.seq, item, "has a latitude, longitude or altitude out of range")
    latitude, longitude = (item.latitude, item.longitude) if item.has_place else progress.place[:2]
    datum = 0.0 if item.frame in ABOVE_SEA else progress.home[2]
    return latitude, longitude, datum + item.altitude if item.altitude else progress.place[2]


def _fly(items: Sequence[MissionItem], progress: Progress) -> tuple[list[Waypoint], Progress]:
    """The waypoints of one item, and the state after it."""
    item, here, speed = items[progress.seq], progress.place, progress.speed
    after = replace(progress, seq=progress.seq + 1, tangent=_AT_REST)
    if item.command == RETURN:
        return return_path(here, progress.home), after
    if item.command == mavlink.MAV_CMD_NAV_DELAY:
        if item.params[0] < 0:
            raise Unflyable(progress.seq, item, "waits for a time of day")
        return [Waypoint(to_ecef(*here), speed, item.params[0])], after
    place = _place(item, progress)
    if item.command in TAKE_OFF:
        top = *here[:2], max(here[2], place[2])
        return [Waypoint(to_ecef(*top), speed, 0.0)], replace(after, place=top)
    if item.command in LAND:
        path = [(*place[:2], here[2]), (*place[:2], progress.home[2])]
        return [Waypoint(to_ecef(*at), speed, 0.0) for at in path], replace(after, place=path[1])
    start, end, after = to_ecef(*here), to_ecef(*place), replace(after, place=place)
    if item.command == mavlink.MAV_CMD_NAV_LOITER_TURNS:
        turns, radius = min(abs(item.params[0]), MOST_TURNS), item.params[2] or CIRCLE_RADIUS_M
        points = curves.circle(place, max(-1e4, min(1e4, radius)), turns, start)
        edge = [Waypoint(points[0], speed, 0.0)]
        return edge + _curve(points[1:-1], Waypoint(points[-1], speed)), after
    last = Waypoint(end, speed, _hold(item, progress.seq))
    tangent = difference(end, start) if last.hold is None else _AT_REST
    if item.command != mavlink.MAV_CMD_NAV_SPLINE_WAYPOINT:
        return [last], replace(after, tangent=tangent)
    tangent = _spline_tangent(items, after, start) if last.hold is None else _AT_REST
    points = curves.spline(start, progress.tangent, end, tangent)
    return _curve(points, last), replace(after, tangent=tangent)


def _curve(points: list[Vector], last: Waypoint) -> list[Waypoint]:
    return [*(Waypoint(point, last.speed, on_curve=True) for point in points), last]


def _hold(item: MissionItem, seq: int) -> float | None:
    match item.command:
        case mavlink.MAV_CMD_NAV_WAYPOINT | mavlink.MAV_CMD_NAV_SPLINE_WAYPOINT:
            return item.params[0] if item.params[0] > 0 else None
        case mavlink.MAV_CMD_NAV_LOITER_TIME:
            return max(0.0, item.params[0])
        case mavlink.MAV_CMD_NAV_LOITER_TO_ALT:
            return 0.0
        case mavlink.MAV_CMD_NAV_LOITER_UNLIM:
            return inf
    raise Unflyable(seq, item, "has a path that cannot be known in advance")


def _spline_tangent(items: Sequence[MissionItem], after: Progress, start: Vector) -> Vector:
    """A spline arrives pointing along the next straight leg, or across to the next spline's end."""
    following = _skip_to_motion(items, after)
    if following.seq >= len(items) or not (item := items[following.seq]).has_place:
        return _AT_REST
    is_spline = item.command == mavlink.MAV_CMD_NAV_SPLINE_WAYPOINT
    origin = start if is_spline else to_ecef(*after.place)
    return difference(to_ecef(*_place(item, following)), origin)
