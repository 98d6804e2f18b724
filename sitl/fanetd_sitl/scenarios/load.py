"""Finds a scenario by name or path, and fills in what its file leaves out."""

from pathlib import Path
from typing import Any

import msgspec

from fanetd.errors import UserError
from fanetd.files import read_toml, validate
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.world.traces import read_trace

SHIPPED = Path(__file__).parent


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_scenario(source: str | Path | Scenario, **changes: Any) -> Scenario:
    """A shipped scenario by name, or a TOML file. `changes` override its keys; tables merge."""
    if isinstance(source, Scenario):
        values, folder = msgspec.json.decode(msgspec.json.encode(source)), Path()
        source = source.name
    else:
        path = SHIPPED / f"{source}.toml" if source in shipped_names() else Path(source)
        if not path.exists():
            raise UserError(
                f"{source} is neither a file nor a shipped scenario ({', '.join(shipped_names())})"
            )
        values, folder = {"name": path.stem, **read_toml(path)}, path.parent
    if base := values.pop("base", None):
        if base not in shipped_names():
            raise UserError(f"{source}: `base` must be one of {', '.join(shipped_names())}")
        values = _merge(read_toml(SHIPPED / f"{base}.toml"), values)
    values = _merge(values, {key: value for key, value in changes.items() if value is not None})
    _complete_motion(values, folder)
    return validate(values, Scenario, source)


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        old = base.get(key)
        if isinstance(old, dict) and isinstance(value, dict) and "kind" not in value:
            value = old | value
        merged[key] = value
    return merged


def _complete_motion(values: dict[str, Any], folder: Path) -> None:
    """Default the kind of motion, and count the drones where the motion lists them."""
    motion = values.get("motion")
    if not isinstance(motion, dict):
        return
    motion = values["motion"] = {"kind": "waypoints", **motion}
    if isinstance(motion.get("positions"), list):
        values.setdefault("drones", len(motion["positions"]))
    if motion["kind"] == "trace" and isinstance(motion.get("file"), str):
        motion["file"] = str((folder / motion["file"]).resolve())
        traced = len(read_trace(Path(motion["file"])))
        if values.setdefault("drones", traced) != traced:
            raise UserError(f"`drones` is {values['drones']}, but {motion['file']} has {traced}")
