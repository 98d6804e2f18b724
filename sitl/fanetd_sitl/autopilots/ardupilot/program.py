"""Finds the ArduCopter SITL binary, and sets it up to fly a scenario."""

import json
import os
import re
import shutil
from pathlib import Path

from msgspec import Struct

from fanetd.core.motion.state import Vector
from fanetd.errors import UserError
from fanetd_sitl.scenarios.schema import Flown, Scenario

AUTOPILOTS = ("builtin", "ardupilot")
SET_UP_PAGE = "https://ardupilot.org/dev/docs/setting-up-sitl-on-linux.html"
# Serial ports 0 to 2 are UDP clients of these: the lab's pilot, the companion, the ground link.
SERIAL_PORTS = (14560, 14561, 14562)
CLIMB_M_PER_S, DESCENT_M_PER_S = 8.0, 5.0
STOCK_TOP_SPEED = 15.0
SPEED_IN_HAND = 1.3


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
        if content := line.partition("#")[0].strip():
            try:
                name, value = re.split(r"[\s,=]+", content)
                parameters[name] = float(value)
            except ValueError:
                raise UserError(
                    f"line {number} of the parameters is not NAME VALUE: {content[:60]!r}"
                ) from None
    return parameters


def _cruise(scenario: Scenario) -> Flown:
    return scenario.motion if isinstance(scenario.motion, Flown) else Flown()


def _lab_parameters(cruise: Flown) -> dict[str, float]:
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
        "WPNAV_SPEED": cruise.speed * 100,
        "WPNAV_ACCEL": min(cruise.acceleration, 5) * 100,
        "WPNAV_SPEED_UP": CLIMB_M_PER_S * 100,
        "WPNAV_SPEED_DN": DESCENT_M_PER_S * 100,
        "WPNAV_ACCEL_Z": 250,
    }


def write_setup(copter: ArduCopter, scenario: Scenario, folder: Path) -> None:
    cruise = _cruise(scenario)
    parameters = _lab_parameters(cruise) | copter.parameters
    folder.mkdir()
    (folder / "lab.parm").write_text("".join(f"{n} {v}\n" for n, v in parameters.items()))
    # The airframe's drag follows from its speed at full tilt.
    top_speed = max(STOCK_TOP_SPEED, SPEED_IN_HAND * cruise.speed)
    (folder / "frame.json").write_text(json.dumps({"refSpd": top_speed}))


def command_line(copter: ArduCopter, system_id: int, home: Vector, speedup: int) -> list[str]:
    """To be run in the folder of `write_setup`."""
    return [
        *(copter.binary, "--model", "+:frame.json", "--defaults", "lab.parm"),
        *("--sysid", str(system_id), "--speedup", str(speedup)),
        *("--home", "{:.8f},{:.8f},{:.2f},0".format(*home)),
        *(f"--serial{n}=udpclient:127.0.0.1:{port}" for n, port in enumerate(SERIAL_PORTS)),
    ]
