"""What a heartbeat says about the vehicle and about who is steering it."""

from enum import StrEnum
from typing import Any

from fanetd.autopilot.dialect import mavlink


class Mode(StrEnum):
    MISSION = "mission"
    RETURN = "return"
    GUIDED = "guided"
    """Also any mode that is not listed here: it is flying to its target, if it reports one."""
    DISARMED = "disarmed"


_VTOL = range(19, 26)
_GROUND = (mavlink.MAV_TYPE_GROUND_ROVER, mavlink.MAV_TYPE_SURFACE_BOAT)
_COPTER_MODES = {3: Mode.MISSION, 27: Mode.MISSION, 6: Mode.RETURN}
_PLANE_AND_ROVER_MODES = {10: Mode.MISSION, 11: Mode.RETURN}
# The sub-mode and the main mode, which are the top two bytes of the custom mode.
_PX4_MODES = {0x0404: Mode.MISSION, 0x0504: Mode.RETURN}


def has_wings(heartbeat: Any) -> bool:
    return heartbeat.type == mavlink.MAV_TYPE_FIXED_WING or heartbeat.type in _VTOL


def mode_of(heartbeat: Any) -> Mode:
    if not heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED:
        return Mode.DISARMED
    if heartbeat.autopilot == mavlink.MAV_AUTOPILOT_PX4:
        return _PX4_MODES.get(heartbeat.custom_mode >> 16, Mode.GUIDED)
    is_copter = not (has_wings(heartbeat) or heartbeat.type in _GROUND)
    modes = _COPTER_MODES if is_copter else _PLANE_AND_ROVER_MODES
    return modes.get(heartbeat.custom_mode, Mode.GUIDED)
