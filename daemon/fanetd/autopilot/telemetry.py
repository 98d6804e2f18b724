"""Turns an autopilot's messages into fixes and intent, and asks for the messages that it needs.

fanetd never flies the aircraft. It speaks as component 191 of the vehicle's own system: posing
as a ground station would mask the link-loss failsafe.
"""

from math import inf
from typing import Any

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.frames import Framer
from fanetd.autopilot.intent import IntentReader
from fanetd.autopilot.modes import Mode, has_wings
from fanetd.autopilot.position import PositionJudge
from fanetd.autopilot.streams import Streams
from fanetd.autopilot.vehicles import Vehicles
from fanetd.core.motion.tracker import FIX_LIFE_S, Tracker

SILENT_AFTER_S = 3.0
HEARTBEAT_EVERY_S = 0.9
HEARTBEAT_WHEN_HEARD_S = 4.5
GROUND_STATION_ID = 255

UNDERSTOOD = frozenset(
    getattr(mavlink, f"MAVLINK_MSG_ID_{name}")
    for name in (
        *("HEARTBEAT", "SYS_STATUS", "COMMAND_ACK", "MESSAGE_INTERVAL"),
        *("GLOBAL_POSITION_INT", "GPS_RAW_INT", "EKF_STATUS_REPORT"),
        *("HOME_POSITION", "POSITION_TARGET_GLOBAL_INT"),
        *("MISSION_CURRENT", "MISSION_COUNT", "MISSION_ITEM", "MISSION_ITEM_INT"),
    )
)


def is_from_an_autopilot(message: Any) -> bool:
    if message.get_srcComponent() != mavlink.MAV_COMP_ID_AUTOPILOT1 or not message.get_srcSystem():
        return False
    # Some ground stations, trackers and gimbals call themselves component 1 too.
    return message.get_msgId() != mavlink.MAVLINK_MSG_ID_HEARTBEAT or not (
        message.autopilot == mavlink.MAV_AUTOPILOT_INVALID
        or message.type in (mavlink.MAV_TYPE_GCS, mavlink.MAV_TYPE_ANTENNA_TRACKER)
    )


class Telemetry:
    def __init__(self, tracker: Tracker, system_id: int | None) -> None:
        self.tracker = tracker
        self._vehicles = Vehicles(system_id)
        self._framer = Framer(UNDERSTOOD)
        self._mavlink = mavlink.MAVLink(None, srcComponent=mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._heartbeat_at = -inf
        self._start_over()

    @property
    def system_id(self) -> int | None:
        return self._vehicles.own

    def _start_over(self) -> None:
        self.battery: float | None = None
        self.position = PositionJudge()
        self.reader = IntentReader()
        self._streams: Streams | None = None
        self._is_ardupilot = False
        self._heard_at = -inf
        self.tracker.observe(None)

    def receive(self, data: bytes, now: float) -> bool:
        """Take bytes from the link. True if our own autopilot was among the speakers."""
        return any([self.handle(message, now) for message in self._framer.feed(data)])  # noqa: C419

    def handle(self, message: Any, now: float) -> bool:
        """Take one decoded message. True if it is from our own autopilot."""
        if not is_from_an_autopilot(message):
            return False
        followed = self.system_id
        self._vehicles.hear(message, now)
        if self.system_id != followed:
            self._start_over()
        if message.get_srcSystem() != self.system_id:
            return False
        # After a silence it may have rebooted, and forgotten the rates.
        if self._streams is None or now - self._heard_at > SILENT_AFTER_S:
            self._streams = Streams(self._is_ardupilot, now)
        self._heard_at = now
        self._streams.heard(message.get_msgId(), now)
        self._dispatch(message, self._streams, now)
        return True

    def _dispatch(self, message: Any, streams: Streams, now: float) -> None:
        match message.get_type():
            case "GLOBAL_POSITION_INT":
                self._on_position(message, now)
            case "POSITION_TARGET_GLOBAL_INT":
                self.reader.on_target(message, now)
            case "HEARTBEAT":
                self._on_heartbeat(message, now)
            case "MISSION_CURRENT":
                self.reader.on_current_item(message)
            case "EKF_STATUS_REPORT":
                self.position.on_ekf_status(message, now)
            case "GPS_RAW_INT":
                self.position.on_gps(message, now)
            case "SYS_STATUS":
                known = 0 <= message.battery_remaining <= 100
                self.battery = message.battery_remaining / 100 if known else None
            case "HOME_POSITION":
                self.reader.on_home(message)
            case "MISSION_COUNT":
                self.reader.download.on_count(message, now)
            case "MISSION_ITEM_INT" | "MISSION_ITEM":
                self.reader.download.on_item(message, now)
            case "MESSAGE_INTERVAL":
                streams.on_interval(message)

    def _on_heartbeat(self, message: Any, now: float) -> None:
        self.reader.on_heartbeat(message)
        self.tracker.predictor.set_fixed_wing(has_wings(message))
        is_ardupilot = message.autopilot == mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA
        if is_ardupilot != self._is_ardupilot:
            self._is_ardupilot, self._streams = is_ardupilot, Streams(is_ardupilot, now)

    def _on_position(self, message: Any, now: float) -> None:
        reboots = self.position.reboots
        fix = self.position.on_position(message, now)
        if self.position.reboots != reboots:
            self.reader, self._streams = IntentReader(), None
        if self.position.doubt:
            self.tracker.observe(None)
        elif fix and self.position.last:
            self.tracker.predictor.intent = self.reader.intent(self.position.last.place, now)
            self.tracker.observe(fix)

    def take_requests(self, now: float) -> bytes:
        """What to send to the autopilot now. Call it after `receive`, and once a second."""
        system, is_heard = self.system_id, now - self._heard_at < SILENT_AFTER_S
        messages = self._take_heartbeat(is_heard, now)
        if system and is_heard and self._streams:
            messages += self._vehicles.take_roll_call(now)
            for command, kind, interval in self._streams.take_commands(now):
                params = [kind, interval, *[0] * 5]
                messages.append(
                    mavlink.MAVLink_command_long_message(system, 1, command, 0, *params)
                )
            in_use = self.reader.mode == Mode.MISSION
            messages += self.reader.download.take_requests(system, in_use, now)
        return b"".join(map(self._pack, messages))

    def _take_heartbeat(self, is_heard: bool, now: float) -> list[Any]:
        """A router or a UDP server sends nothing to a client that it has not heard from."""
        wait = HEARTBEAT_WHEN_HEARD_S if is_heard else HEARTBEAT_EVERY_S
        # ArduPilot takes any heartbeat from system 255 for its ground station's.
        if now - self._heartbeat_at < wait or self.system_id == GROUND_STATION_ID:
            return []
        self._heartbeat_at = now
        kind, no_autopilot = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID
        return [self._mavlink.heartbeat_encode(kind, no_autopilot, 0, 0, mavlink.MAV_STATE_ACTIVE)]

    def _pack(self, message: Any) -> bytes:
        # Until the vehicle is known it is system 0, which no autopilot learns a route to.
        self._mavlink.srcSystem = self.system_id or 0
        self._mavlink.seq = (self._mavlink.seq + 1) % 256
        return bytes(message.pack(self._mavlink))

    def describe(self, now: float) -> dict[str, Any]:
        """For `fanetd status`."""
        items, is_heard = self.reader.download.items, now - self._heard_at < SILENT_AFTER_S
        return {
            "connected": is_heard,
            "system_id": self.system_id,
            "battery": self.battery,
            "mode": str(self.reader.mode) if is_heard else None,
            "mission_items": None if items is None else len(items),
            "mission_item": self.reader.seq,
            "warnings": self.warnings(now),
        }

    def warnings(self, now: float) -> list[str]:
        last, doubt = self.position.last, self.position.doubt
        if last and now - last.heard_at > FIX_LIFE_S:
            doubt = "the position has stopped arriving"
        if twins := self.position.twins(now):
            doubt = f"two vehicles have system id {self.system_id}: {twins}"
        is_heard = now - self._heard_at < SILENT_AFTER_S
        no_position = f"routing without a position: {doubt}" if doubt and is_heard else None
        found = [self._vehicles.warning(now), no_position, self.reader.download.refused]
        return [each for each in found if each]
