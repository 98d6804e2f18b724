"""The kernel settings that a one-interface mesh needs."""

import logging
from contextlib import suppress
from pathlib import Path

import msgspec

from fanetd.errors import LaterFormat, UserError
from fanetd.files import write_atomically
from fanetd.stored import VERSION, read_stored

log = logging.getLogger(__name__)

CONF = Path("/proc/sys/net/ipv4/conf")
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
MAX_NOTES_BYTES = 1 << 20


def needed_settings(interface: str) -> dict[Path, str]:
    """The kernel combines `all` with the interface's own value, so some must be set in both."""
    return {
        CONF / interface / "forwarding": "1",
        # Packets leave by the interface that they came in on, which is no reason to redirect.
        CONF / interface / "send_redirects": "0",
        CONF / "all" / "send_redirects": "0",
        CONF / interface / "accept_redirects": "0",
        # A new neighbour has no route yet, and paths need not be symmetric.
        CONF / interface / "rp_filter": "0",
        CONF / "all" / "rp_filter": "0",
        # Or the kernel would hide the hellos of a clone that has our own address.
        CONF / interface / "accept_local": "1",
    }


class _Originals(msgspec.Struct):
    boot: str
    values: dict[str, str]
    version: int = VERSION


class Sysctls:
    """Notes each original value in `folder`, so that a later process can put it back."""

    def __init__(self, interface: str, folder: Path) -> None:
        self.warnings: list[str] = []
        self._interface = interface
        self._file = folder / f"sysctls-{interface}.json"
        self._originals = _Originals(_read(BOOT_ID), {})
        self._file_is_ours = True
        try:
            noted = read_stored(self._file, _Originals, MAX_NOTES_BYTES)
            if noted.boot == self._originals.boot:
                self._originals = noted
        except LaterFormat as error:
            log.warning("the kernel settings that it notes will not be put back: %s", error)
            self._file_is_ours = False
        except (UserError, ValueError):
            pass  # there is none, or a power cut has undone both it and the settings

    def apply(self, also_forward_from: set[str]) -> None:
        needed = _keep_filtering_elsewhere() | needed_settings(self._interface)
        needed |= {CONF / name / "forwarding": "1" for name in also_forward_from}
        wrong = {
            path: now for path, value in needed.items() if (now := _read(path) or value) != value
        }
        self._note({str(path): value for path, value in wrong.items()})
        warnings = []
        for path in wrong:
            try:
                path.write_text(needed[path])
            except OSError as error:
                name = ".".join(path.parts[3:])
                warnings.append(
                    f"cannot set {name} to {needed[path]} ({error.strerror}): set it yourself"
                )
        for warning in warnings:
            if warning not in self.warnings:
                log.warning("%s", warning)
        self.warnings = warnings

    def restore(self) -> None:
        for path, value in reversed(self._originals.values.items()):
            with suppress(OSError):
                Path(path).write_text(value)
        self._originals.values.clear()
        if self._file_is_ours:
            with suppress(OSError):
                self._file.unlink()

    def _note(self, values: dict[str, str]) -> None:
        known = self._originals.values
        if values.keys() <= known.keys():
            return
        known |= values | known
        try:
            if self._file_is_ours:
                write_atomically(self._file, msgspec.json.encode(self._originals))
        except UserError as error:
            log.warning("kernel settings cannot be put back after a restart: %s", error)


def _keep_filtering_elsewhere() -> dict[Path, str]:
    """Clearing `all.rp_filter` must not switch off the filter on other interfaces."""
    everywhere = _read(CONF / "all" / "rp_filter")
    return {path: everywhere for path in CONF.glob("*/rp_filter") if _read(path) < everywhere}


def _read(path: Path) -> str:
    """Empty if it has gone, as an interface may at any time."""
    try:
        return path.read_text().strip()
    except OSError:
        return ""
