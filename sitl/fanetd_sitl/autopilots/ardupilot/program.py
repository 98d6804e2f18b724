"""Finds the ArduCopter SITL binary, and sets it up to fly a scenario."""

import json
import os
import re
import shutil
from pathlib import Path

from msgspec import Struct

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import MissionItem
from fanetd.core.motion.state import Vector
from fanetd.errors import UserError
from fanetd_sitl.flights.content import MissionFile
from fanetd_sitl.scenarios.schema import Flown, Scenario, Trace
from fanetd_sitl.world.traces import flight_from_file

AUTOPILOTS = ("builtin", "ardupilot")
SET_UP_PAGE = "https://ardupilot.org/dev/docs/setting-up-sitl-on-linux.html"
# Serial ports 0 to 2 are UDP clients of these: the lab's pilot, the companion, the ground link.
SERIAL_PORTS = (14560, 14561, 14562)
MOST_ACCELERATION = 5.0
STOCK_TOP_SPEED = 15.0
SPEED_IN_HAND = 1.3
# QGroundControl puts the vehicle and the component first, and the type last.
PARAMETER = re.compile(
    r"(?P<ids>\d+ \d+ )?(?P<name>[A-Z]\w*) "
    r"(?P<value>[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?)(?(ids) \d+)",
    re.ASCII | re.IGNORECASE,
)


class ArduCopter(Struct, frozen=True):
    binary: str
    parameters: dict[str, float] = {}
    """The user's own, which override the lab's."""


def choose_autopilot(name: str, binary: Path | None, parameters: str) -> ArduCopter | None:
    """None for the built-in one. `parameters` is the text of a parameter file."""
    if name == "ardupilot":
        return ArduCopter(find_arducopter(binary), _read_parameters(parameters))
    if name not in AUTOPILOTS:
        raise UserError(f"no autopilot is called {name!r}: choose {' or '.join(AUTOPILOTS)}")
    if binary or parameters:
        raise UserError("an ArduCopter binary or parameters need `--autopilot ardupilot`")
    return None


def find_arducopter(given: Path | None = None) -> str:
    name = str(given.absolute()) if given else os.environ.get("ARDUCOPTER") or "arducopter"
    if not (binary := shutil.which(name)):
        raise UserError(
            f"there is no program {name}: give ArduCopter's SITL binary with --arducopter, in "
            f"ARDUCOPTER or on PATH. To get one, see {SET_UP_PAGE}"
        )
    return str(Path(binary).absolute())


def _read_parameters(text: str) -> dict[str, float]:
    parameters = {}
    for number, line in enumerate(text.splitlines(), 1):
        if fields := re.findall(r'[^\s,;="]+', line.partition("#")[0]):
            if not (found := PARAMETER.fullmatch(" ".join(fields))):
                raise UserError(
                    f"line {number} of the parameters is not NAME VALUE: {line.strip()[:60]!r}"
                )
            parameters[found["name"].upper()] = float(found["value"])
    return parameters


def _navigation(scenario: Scenario, drone: int) -> dict[str, float]:
    """In centimetres. The user's own missions keep ArduCopter's gentle climb and descent."""
    motion = scenario.motion
    if isinstance(motion, Trace):
        own = flight_from_file(motion, scenario.origin, drone)
        if isinstance(own, MissionFile):
            speed = {"WPNAV_SPEED": own.speed * 100} if own.speed else {}
            return speed | {"WPNAV_ACCEL": motion.acceleration * 100}
    acceleration = motion.acceleration if isinstance(motion, Flown) else MOST_ACCELERATION
    return {
        "WPNAV_ACCEL": min(acceleration, MOST_ACCELERATION) * 100,
        "WPNAV_SPEED_UP": 800,
        "WPNAV_SPEED_DN": 500,
        "WPNAV_ACCEL_Z": 250,
    }


def _lab_parameters() -> dict[str, float]:
    # Arming takes an accelerometer with no offset and no scale for uncalibrated.
    calibrated = {
        f"INS_{sensor}{term}_{axis}": value
        for sensor in ("ACC", "ACC2")
        for term, value in (("OFFS", 0.002), ("SCAL", 1.002))
        for axis in "XYZ"
    }
    return calibrated | {
        "FRAME_CLASS": 1,  # a quadcopter,
        "FRAME_TYPE": 0,  # in the shape of a plus
        "SIM_RATE_HZ": 400,  # these two nearly halve the CPU time
        "SCHED_LOOP_RATE": 200,
        "LOG_BACKEND_TYPE": 0,  # its folder is in memory
        "TERRAIN_ENABLE": 0,  # the scenario's ground is flat
        "SIM_TERRAIN": 0,
        "SERIAL1_BAUD": 921,  # as a companion is wired; it paces parameter downloads
        "SERIAL2_BAUD": 921,
        "BATT_MONITOR": 4,
        "BATT_CAPACITY": 30_000,  # mAh: about an hour
        "ANGLE_MAX": 4500,
        "AUTO_OPTIONS": 2,  # take off in AUTO with nobody at the throttle,
        "DISARM_DELAY": 0,  # however long it has waited
    }


def write_setup(
    copter: ArduCopter, scenario: Scenario, drone: int, items: list[MissionItem], folder: Path
) -> None:
    parameters = _lab_parameters() | _navigation(scenario, drone) | copter.parameters
    folder.mkdir()
    (folder / "lab.parm").write_text("".join(f"{n} {v}\n" for n, v in parameters.items()))
    # The airframe's drag follows from its speed at full tilt.
    speeds = [each.params[1] for each in items if each.command == mavlink.MAV_CMD_DO_CHANGE_SPEED]
    cruise = max([parameters.get("WPNAV_SPEED", 0) / 100, *speeds])
    top_speed = max(STOCK_TOP_SPEED, SPEED_IN_HAND * cruise)
    (folder / "frame.json").write_text(json.dumps({"refSpd": top_speed}))


def command_line(copter: ArduCopter, system_id: int, home: Vector, speedup: int) -> list[str]:
    """To be run in the folder of `write_setup`."""
    return [
        *(copter.binary, "--model", "+:frame.json", "--defaults", "lab.parm"),
        *("--sysid", str(system_id), "--speedup", str(speedup)),
        *("--home", "{:.8f},{:.8f},{:.2f},0".format(*home)),
        *(f"--serial{n}=udpclient:127.0.0.1:{port}" for n, port in enumerate(SERIAL_PORTS)),
    ]
