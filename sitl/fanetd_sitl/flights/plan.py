"""QGroundControl's .plan files."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import MAX_ITEMS, MissionItem, item_of
from fanetd.core.motion.state import MAX_SPEED
from fanetd_sitl.flights.content import BadFlight, MissionFile


class _Transects(Struct):
    items: list["_Item"] = field(name="Items", default_factory=list)


class _Item(Struct, rename="camel"):
    command: int | None = None
    frame: int = mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT
    params: list[float | None] = field(default_factory=list)
    coordinate: list[float | None] = field(default_factory=list)
    """Older files keep the last three parameters here."""
    do_jump_id: int | None = None
    complex_item_type: str | None = None
    transects: _Transects | None = field(name="TransectStyleComplexItem", default=None)


class _Mission(Struct, rename="camel"):
    items: list[_Item]
    planned_home_position: tuple[float | None, float | None, float | None] | None = None
    vehicle_type: int = mavlink.MAV_TYPE_QUADROTOR
    cruise_speed: float | None = None
    hover_speed: float | None = None


class _Plan(Struct):
    mission: _Mission


def read_plan(text: str) -> MissionFile:
    try:
        mission = msgspec.json.decode(text, type=_Plan, strict=False).mission
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadFlight(f"it is not a whole QGroundControl plan: {error}") from None
    flat = list(_flatten(mission.items))
    if len(flat) >= MAX_ITEMS:
        raise BadFlight(f"it has more than the limit of {MAX_ITEMS:,} items")
    seq_of_id = {item.do_jump_id: seq for seq, item in enumerate(flat, 1)}
    place = [each or 0.0 for each in mission.planned_home_position or (0, 0, 0)]
    home = item_of(mavlink.MAV_CMD_NAV_WAYPOINT, mavlink.MAV_FRAME_GLOBAL, [0.0] * 4 + place)
    items = [home, *(_convert(item, seq, seq_of_id) for seq, item in enumerate(flat, 1))]
    has_wings = mission.vehicle_type == mavlink.MAV_TYPE_FIXED_WING
    speed = mission.cruise_speed if has_wings else mission.hover_speed
    if speed and not 0.1 <= speed <= MAX_SPEED:
        raise BadFlight(f"its speed of {speed:g} m/s is not between 0.1 and {MAX_SPEED:g}")
    warnings = ["a fixed-wing plan is flown as a multicopter would fly it"] if has_wings else []
    return MissionFile(items, speed or None, warnings)


def _flatten(items: list[_Item]) -> Iterator[_Item]:
    for number, item in enumerate(items, 1):
        if item.transects and item.transects.items:
            yield from _flatten(item.transects.items)
        elif item.complex_item_type:
            raise BadFlight(
                f"item {number} is a {item.complex_item_type}, whose waypoints the plan does not "
                "hold: upload it, download it from the vehicle and save that"
            )
        else:
            yield item


def _convert(item: _Item, seq: int, seq_of_id: dict[int | None, int]) -> MissionItem:
    numbers = [each or 0.0 for each in item.params + item.coordinate]
    if item.command is None or len(numbers) != 7:
        raise BadFlight(f"item {seq} needs a `command` and seven `params`")
    converted = item_of(item.command, item.frame, numbers)
    if item.command != mavlink.MAV_CMD_DO_JUMP:
        return converted
    if (target := seq_of_id.get(int(converted.params[0]))) is None:
        raise BadFlight(f"item {seq} (DO_JUMP) jumps to id {numbers[0]:g}, which no item has")
    return replace(converted, params=(target, *converted.params[1:]))
