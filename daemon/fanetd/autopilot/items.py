"""A mission item, as files and MAVLink messages carry it."""

from math import isfinite
from typing import Any

from msgspec import Struct

from fanetd.autopilot.dialect import mavlink

MAX_ITEMS = 5000

ABOVE_SEA = (mavlink.MAV_FRAME_GLOBAL, mavlink.MAV_FRAME_GLOBAL_INT)
ABOVE_HOME = (mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT, mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT)
ABOVE_TERRAIN = (mavlink.MAV_FRAME_GLOBAL_TERRAIN_ALT, mavlink.MAV_FRAME_GLOBAL_TERRAIN_ALT_INT)


class MissionItem(Struct, frozen=True):
    command: int
    frame: int = mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT
    params: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    latitude: float = 0.0
    longitude: float = 0.0
    altitude: float = 0.0

    @property
    def name(self) -> str:
        known = mavlink.enums["MAV_CMD"].get(self.command)
        return str(known.name).removeprefix("MAV_CMD_") if known else f"command {self.command}"

    @property
    def has_place(self) -> bool:
        return bool(self.latitude or self.longitude)

    def to_message(self, seq: int, system: int, component: int) -> Any:
        """MISSION_ITEM_INT, addressed to `system` and `component`."""
        place = round(self.latitude * 1e7), round(self.longitude * 1e7), self.altitude
        return mavlink.MAVLink_mission_item_int_message(
            system, component, seq, self.frame, self.command, 0, 1, *self.params, *place
        )


def item_of(command: int, frame: int, numbers: list[float]) -> MissionItem:
    """From the seven parameters of a command. NaN means "not set", as zero does."""
    a, b, c, d, *place = (each if isfinite(each) else 0.0 for each in numbers)
    return MissionItem(command, frame, (a, b, c, d), *place)


def item_from_message(message: Any) -> MissionItem:
    """From MISSION_ITEM_INT or the older MISSION_ITEM."""
    scale = 1e7 if message.get_msgId() == mavlink.MAVLINK_MSG_ID_MISSION_ITEM_INT else 1
    params = [message.param1, message.param2, message.param3, message.param4]
    place = [message.x / scale, message.y / scale, message.z]
    return item_of(message.command, message.frame, params + place)


def is_on_earth(latitude: float, longitude: float, altitude: float) -> bool:
    return abs(latitude) <= 90 and abs(longitude) <= 180 and abs(altitude) <= 100_000
