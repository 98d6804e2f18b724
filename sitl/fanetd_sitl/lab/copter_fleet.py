"""A swarm of real ArduCopters."""

import asyncio
from collections.abc import Callable

from fanetd.autopilot.dialect import mavlink
from fanetd.errors import UserError
from fanetd_sitl.autopilots.ardupilot.pilot import STAGES
from fanetd_sitl.autopilots.ardupilot.program import ArduCopter
from fanetd_sitl.cores import count_cores
from fanetd_sitl.lab.copter import Copter
from fanetd_sitl.lab.fleet import Fleet
from fanetd_sitl.lab.messages import Order, Progress, Starting
from fanetd_sitl.scoring.result import Result
from fanetd_sitl.world.motion import stand
from fanetd_sitl.world.world import Snapshot, World

# Before the flight, time runs faster: about as fast as a third of the machine allows.
COPTER_SECONDS_PER_CORE, MOST_SPEEDUP = 12, 10
MOST_LAG_S, MOST_LAG_SHARE = 0.5, 0.02
TICKS_PER_CHECK = 10


class CopterFleet(Fleet):
    def __init__(self, order: Order, program: ArduCopter) -> None:
        scenario = order.scenario
        self._order = order
        self._copters = [Copter(order, program, drone) for drone in range(scenario.drones)]
        self.live_flights = [each.flight() for each in self._copters]
        self.live_flights += map(stand, scenario.ground)
        self._piloting: dict[Copter, asyncio.Task[None]] = {}
        self._lag_s = 0.0
        self._warnings = []
        if scenario.gps.offset_share:
            self._warnings.append("ArduCopter has its own GPS model: `gps.offset_share` is unused")

    async def prepare(self, world: World, tell: Callable[[Progress], None]) -> None:
        cores = count_cores()
        speedup = max(1, min(MOST_SPEEDUP, COPTER_SECONDS_PER_CORE * cores // len(self._copters)))
        for copter in self._copters:
            copter.install()
            copter.power_on(speedup)
        pending = {asyncio.create_task(self._get_ready(each)) for each in self._copters}
        while pending:
            stages = [each.pilot.stages_done for each in self._copters]
            ready = len(stages) - len(pending)
            tell(Starting(STAGES[min(stages)], sum(stages) + ready, len(STAGES) * len(stages)))
            done, pending = await asyncio.wait(pending, timeout=0.5)
            for copter in self._copters:
                copter.check_running()
            await asyncio.gather(*done)
        self._version = self._copters[0].vehicle.version
        if left_out := sorted({name for each in self._copters for name in each.pilot.left_out}):
            self._warnings.append(f"{self._version} lacks, and flew without: {', '.join(left_out)}")
        # It cannot fly a mission without GPS, so it is the daemon that goes without.
        for drone, copter in enumerate(self._copters):
            if drone not in world.gps.missing:
                copter.connect_daemon()

    async def _get_ready(self, copter: Copter) -> None:
        await copter.pilot.get_ready(copter.start_height)
        await copter.pilot.set_parameter("SIM_SPEEDUP", 1)
        copter.vehicle.texts.clear()

    async def _fly_again(self, copter: Copter) -> None:
        await self._get_ready(copter)
        await copter.pilot.start_mission()

    def tick(self, snapshot: Snapshot) -> None:
        if snapshot.tick == 0:
            for copter in self._copters:
                self._piloting[copter] = asyncio.create_task(copter.pilot.start_mission())
                if self._order.ground_station:
                    copter.connect_ground()
        if snapshot.tick % TICKS_PER_CHECK == 0:
            for copter in self._copters:
                copter.check_running()
                self._lag_s = max(self._lag_s, copter.lag_s())

    async def set_gps(self, drone: int, working: bool) -> None:
        await self._copters[drone].pilot.set_parameter("SIM_GPS_DISABLE", not working)

    async def reboot(self, drone: int) -> None:
        copter = self._copters[drone]
        self._piloting[copter].cancel()
        await copter.power_off()
        copter.power_on(speedup=1)
        self._piloting[copter] = asyncio.create_task(self._fly_again(copter))

    def report(self, result: Result) -> None:
        result.autopilot = self._version
        result.warnings += self._warnings
        for copter, piloting in self._piloting.items():
            try:
                if piloting.done():
                    piloting.result()
            except UserError as error:
                result.warnings.append(str(error))
            else:
                if alarms := copter.vehicle.words(mavlink.MAV_SEVERITY_WARNING):
                    result.warnings.append(f"{copter.process.title} said: {alarms}")
        if self._lag_s > max(MOST_LAG_S, MOST_LAG_SHARE * result.seconds):
            result.kept_real_time = False
            result.warnings.append(
                f"this machine did not keep real time: ArduCopter fell {self._lag_s:.1f} s behind"
            )
