"""One boot of an ArduCopter, as heard on the lab's own MAVLink link."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import MissionItem

# Not 255, and with no heartbeat: the link-loss failsafe must depend on the user's station alone.
LAB_SYSTEM_ID = 254
MOST_TEXTS = 50


class Vehicle:
    def __init__(self, system_id: int, items: list[MissionItem], send: Callable[[bytes], None]):
        self.address = system_id, mavlink.MAV_COMP_ID_AUTOPILOT1
        self.items = items
        self.latest: dict[str, Any] = {}
        """Per kind of message."""
        self.heard_at: dict[str, float] = {}
        self.texts: deque[Any] = deque(maxlen=MOST_TEXTS)
        self.mavlink = mavlink.MAVLink(self, LAB_SYSTEM_ID, mavlink.MAV_COMP_ID_USER1)
        self.mavlink.robust_parsing = True
        self.write = send

    def receive(self, data: bytes) -> None:
        for message in self.mavlink.parse_buffer(data) or []:
            if (message.get_srcSystem(), message.get_srcComponent()) != self.address:
                continue
            kind = message.get_type()
            self.latest[kind], self.heard_at[kind] = message, time.monotonic()
            if kind == "STATUSTEXT":
                self.texts.append(message)
            elif kind in ("MISSION_REQUEST", "MISSION_REQUEST_INT"):
                self.mavlink.send(self.items[message.seq].to_message(message.seq, *self.address))

    def field(self, kind: str, name: str) -> Any:
        """From the latest message of a kind; None before the first."""
        return getattr(self.latest.get(kind), name, None)

    def command(self, command: int, *parameters: float) -> None:
        padded = [*parameters, *[0] * 7][:7]
        self.mavlink.command_long_send(*self.address, command, 0, *padded)

    @property
    def uptime_s(self) -> float:
        return float(self.field("SYSTEM_TIME", "time_boot_ms") or 0) / 1000

    @property
    def is_armed(self) -> bool:
        flags = self.field("HEARTBEAT", "base_mode") or 0
        return bool(flags & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)

    @property
    def version(self) -> str:
        major, minor, patch, _ = self.field("AUTOPILOT_VERSION", "flight_sw_version").to_bytes(4)
        return f"ArduCopter {major}.{minor}.{patch}"

    def words(self, least_severe: int = mavlink.MAV_SEVERITY_DEBUG, most: int = 4) -> str:
        """Its last few distinct messages for the operator."""
        texts = [each.text for each in reversed(self.texts) if each.severity <= least_severe]
        return " / ".join(reversed([*dict.fromkeys(texts)][:most]))
