"""Takes an ArduCopter from power-on to its mission, as an operator would."""

import asyncio
import time
from collections.abc import Callable

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import MissionItem
from fanetd.autopilot.mission import moves_aircraft
from fanetd.errors import UserError
from fanetd_sitl.autopilots.ardupilot.vehicle import Vehicle

LOOK_EVERY_S = 0.05
REPEAT_EVERY_S = 0.5
LONGEST_SILENCE_S = 30.0
LEAST_HEIGHT_M = 3.0
AT_HEIGHT_M = 1.0
WANTED_HZ = {
    "SIM_STATE": 10,
    "SYSTEM_TIME": 1,
    "EKF_STATUS_REPORT": 1,
}
# A tag that nothing jumps to holds an item's place, so that the others keep their numbers.
NOTHING = MissionItem(mavlink.MAV_CMD_JUMP_TAG, params=(65_535, 0, 0, 0))
STAGES = ("Booting ArduCopter", "Waiting for the EKF", "Uploading missions", "Arming", "Climbing")


class Pilot:
    def __init__(self, vehicle: Vehicle, title: str) -> None:
        self.stages_done = 0
        self.left_out: set[str] = set()
        self._vehicle = vehicle
        self._title = title

    async def get_ready(self, height: float) -> None:
        """Ends armed at `height` above home, with the mission on board."""
        for stage in (self._boot, self._wait_for_ekf, self._upload_mission, self._arm):
            await stage()
            self.stages_done += 1
        commands = {item.command for item in self._vehicle.items}
        # From the ground, ArduCopter starts only a mission that takes off.
        if height > AT_HEIGHT_M or mavlink.MAV_CMD_NAV_TAKEOFF not in commands:
            await self._climb(max(LEAST_HEIGHT_M, height))

    async def start_mission(self) -> None:
        await self._enter(mavlink.COPTER_MODE_AUTO, "AUTO")

    async def set_parameter(self, name: str, value: float) -> None:
        vehicle = self._vehicle
        vehicle.latest.pop("PARAM_VALUE", None)
        await self._insist(
            f"did not set {name}",
            lambda: vehicle.field("PARAM_VALUE", "param_id") == name,
            lambda: vehicle.mavlink.param_set_send(
                *vehicle.address, name.encode(), value, mavlink.MAV_PARAM_TYPE_REAL32
            ),
        )

    async def _boot(self) -> None:
        vehicle = self._vehicle

        def ask() -> None:
            vehicle.command(
                mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION
            )
            for kind, hz in WANTED_HZ.items():
                number = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}")
                vehicle.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, 1e6 / hz)

        needed = {"HEARTBEAT", "AUTOPILOT_VERSION", *WANTED_HZ}
        await self._insist("did not boot", lambda: needed <= vehicle.latest.keys(), ask)

    async def _wait_for_ekf(self) -> None:
        await self._insist(
            "found no position",
            lambda: self._vehicle.field("EKF_STATUS_REPORT", "flags") & mavlink.EKF_POS_HORIZ_ABS,
            patience_s=120,
        )

    async def _upload_mission(self) -> None:
        """A plan made for another autopilot may hold camera commands that this one lacks."""
        items = self._vehicle.items
        while result := await self._offer_mission():
            seq = self._vehicle.field("MISSION_REQUEST", "seq")
            reason = mavlink.enums["MAV_MISSION_RESULT"][result].name
            if seq is None:
                raise self._failure(f"refused a mission of {len(items)} items ({reason})")
            item = items[seq]
            if result != mavlink.MAV_MISSION_UNSUPPORTED or moves_aircraft(item) or item == NOTHING:
                raise self._failure(f"refused item {seq} of its mission, {item.name} ({reason})")
            self.left_out.add(item.name)
            items[seq] = NOTHING

    async def _offer_mission(self) -> int:
        vehicle = self._vehicle
        for kind in ("MISSION_REQUEST", "MISSION_ACK"):
            vehicle.latest.pop(kind, None)

        def offer() -> None:
            if "MISSION_REQUEST" not in vehicle.latest:
                vehicle.mavlink.mission_count_send(*vehicle.address, len(vehicle.items))

        await self._insist(
            "did not take its mission", lambda: "MISSION_ACK" in vehicle.latest, offer, 120
        )
        return int(vehicle.field("MISSION_ACK", "type"))

    async def _arm(self) -> None:
        vehicle = self._vehicle
        await self._enter(mavlink.COPTER_MODE_GUIDED, "GUIDED")
        await self._insist(
            "refused to arm",
            lambda: vehicle.is_armed,
            lambda: vehicle.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1),
        )

    async def _climb(self, height: float) -> None:
        vehicle = self._vehicle
        ground = vehicle.field("SIM_STATE", "alt")

        def climbed() -> float:
            return float(vehicle.field("SIM_STATE", "alt") - ground)

        await self._insist(
            "did not take off",
            lambda: climbed() > AT_HEIGHT_M,
            lambda: vehicle.command(mavlink.MAV_CMD_NAV_TAKEOFF, *[0] * 6, height),
        )
        # Its barometer and the truth differ by a share of the height.
        await self._insist(
            f"did not climb to {height:.0f} m",
            lambda: (
                climbed() > 0.9 * height - AT_HEIGHT_M
                and abs(vehicle.field("SIM_STATE", "vd")) < 0.3
            ),
            patience_s=30 + height,
        )

    async def _enter(self, mode: int, name: str) -> None:
        vehicle = self._vehicle
        await self._insist(
            f"refused the mode {name}",
            lambda: vehicle.field("HEARTBEAT", "custom_mode") == mode,
            lambda: vehicle.command(
                mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, mode
            ),
        )

    async def _insist(
        self,
        complaint: str,
        is_done: Callable[[], object],
        ask: Callable[[], None] = lambda: None,
        patience_s: float = 30,
    ) -> None:
        """Patience runs on the autopilot's clock, so a slow machine only takes longer."""
        vehicle, began, ask_at = self._vehicle, time.monotonic(), 0.0
        deadline = vehicle.uptime_s + patience_s
        while not is_done():
            now = time.monotonic()
            silence = now - vehicle.heard_at.get("SYSTEM_TIME", began)
            if vehicle.uptime_s > deadline or silence > LONGEST_SILENCE_S:
                raise self._failure(complaint)
            if now >= ask_at:
                ask()
                ask_at = now + REPEAT_EVERY_S
            await asyncio.sleep(LOOK_EVERY_S)

    def _failure(self, complaint: str) -> UserError:
        vehicle = self._vehicle
        words = vehicle.words(mavlink.MAV_SEVERITY_WARNING) or vehicle.words() or "nothing"
        return UserError(f"{self._title} {complaint}. It said: {words}")
