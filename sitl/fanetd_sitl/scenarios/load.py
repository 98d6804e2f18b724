"""Finds a scenario by name or path, and fills in what its file leaves out."""

import logging
from math import dist
from pathlib import Path
from typing import Any

import msgspec

from fanetd.core.motion.geodesy import to_ecef
from fanetd.errors import UserError
from fanetd.files import read_toml, refuse_later_version, validate
from fanetd_sitl.flights.content import TrackFile
from fanetd_sitl.scenarios.schema import VERSION, Scenario, Trace
from fanetd_sitl.world.traces import count_flights, flight_file

log = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent
DEFAULT_KIND = "waypoints"
FAR_AWAY_M = 100_000


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_scenario(source: str | Path | Scenario, **changes: Any) -> Scenario:
    """A shipped scenario by name, or a TOML file. `changes` override its keys; tables merge."""
    is_new = not isinstance(source, Scenario)
    if isinstance(source, Scenario):
        values, folder = msgspec.json.decode(msgspec.json.encode(source)), Path()
        # Defaults are not encoded, and these two would then be taken from the motion instead.
        if "motion" not in changes:
            values |= {"drones": source.drones, "origin": source.origin}
        source = source.name
    else:
        path = SHIPPED / f"{source}.toml" if source in shipped_names() else Path(source)
        if not path.exists():
            raise UserError(
                f"{source} is neither a file nor a shipped scenario ({', '.join(shipped_names())})"
            )
        if not (written := read_toml(path)):
            raise UserError(f'{source} is empty: for the defaults, write base = "rural"')
        refuse_later_version(written.get("version"), VERSION, source)
        values, folder = {"name": path.stem, **written}, path.parent
    if base := values.pop("base", None):
        if base not in shipped_names():
            raise UserError(f"{source}: `base` must be one of {', '.join(shipped_names())}")
        values = _merge(read_toml(SHIPPED / f"{base}.toml"), values)
    values = _merge(values, {key: value for key, value in changes.items() if value is not None})
    # A file named in the scenario lies beside it; one named in `changes`, in the working folder.
    changed_motion = changes.get("motion")
    is_changed = isinstance(changed_motion, dict) and "file" in changed_motion
    _complete_motion(values, Path() if is_changed else folder)
    scenario = validate(values, Scenario, source)
    if isinstance(scenario.motion, Trace):
        _check_flight_file(scenario, scenario.motion, source, warn=is_new)
    return scenario


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        old = base.get(key)
        if isinstance(old, dict) and isinstance(value, dict) and not _replaces(old, value):
            value = _merge(old, value)
        merged[key] = value
    return merged


def _replaces(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Another kind of motion has other keys."""
    return _kind(new) not in (None, _kind(old) or DEFAULT_KIND)


def _kind(motion: dict[str, Any]) -> Any:
    """The kind that a table names, or that its keys imply."""
    implied = "trace" if "file" in motion else "fixed" if "positions" in motion else None
    return motion.get("kind", implied)


def _complete_motion(values: dict[str, Any], folder: Path) -> None:
    """Default the kind of motion, and count the drones where the motion lists them."""
    motion = values.get("motion")
    if not isinstance(motion, dict):
        return
    motion = values["motion"] = {"kind": _kind(motion) or DEFAULT_KIND, **motion}
    if isinstance(motion.get("positions"), list):
        values.setdefault("drones", len(motion["positions"]))
    if motion["kind"] == "trace" and isinstance(motion.get("file"), str):
        if "\0" in motion["file"]:
            raise UserError("`motion.file` is not a file name")
        motion["file"] = str((folder / motion["file"]).resolve())
        content = flight_file(Path(motion["file"]))
        values.setdefault("drones", count_flights(content))
        if content.origin:
            values.setdefault("origin", content.origin)


def _check_flight_file(scenario: Scenario, motion: Trace, source: object, warn: bool) -> None:
    content = flight_file(Path(motion.file))
    flights = count_flights(content)
    if scenario.drones < flights:
        raise UserError(f"{source}: `drones` is {scenario.drones}, but {motion.file} has {flights}")
    if scenario.drones > flights and not (any(motion.offset_m) or motion.delay_s):
        raise UserError(
            f"{source}: `drones` is {scenario.drones}, but {motion.file} has {flights}: "
            "to fly copies, set `motion.offset_m` or `motion.delay_s`"
        )
    if content.origin and dist(to_ecef(*content.origin), to_ecef(*scenario.origin)) > FAR_AWAY_M:
        raise UserError(f"{source}: {motion.file} is flown far from `origin`: leave `origin` out")
    if isinstance(content, TrackFile) and motion.speed:
        raise UserError(
            f"{source}: `motion.speed` is for missions; {motion.file} has its own times"
        )
    for warning in content.warnings if warn else []:
        log.warning("Warning: %s: %s", motion.file, warning)
