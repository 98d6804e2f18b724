"""The kernel settings that a one-interface mesh needs."""

import logging
from contextlib import suppress
from pathlib import Path

log = logging.getLogger(__name__)

CONF = Path("/proc/sys/net/ipv4/conf")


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
    }


class Sysctls:
    def __init__(self) -> None:
        self._originals: dict[Path, str] = {}

    def apply(self, interface: str) -> None:
        for path, value in (self._keep_filtering_elsewhere() | needed_settings(interface)).items():
            try:
                if (current := path.read_text().strip()) != value:
                    path.write_text(value)
                    self._originals.setdefault(path, current)
            except OSError as error:
                name = ".".join(path.parts[3:])
                log.warning(
                    "cannot set %s to %s (%s): set it yourself", name, value, error.strerror
                )

    @staticmethod
    def _keep_filtering_elsewhere() -> dict[Path, str]:
        """Clearing `all.rp_filter` must not switch off the filter on other interfaces."""
        everywhere = (CONF / "all" / "rp_filter").read_text().strip()
        return {
            path: everywhere
            for path in CONF.glob("*/rp_filter")
            if path.read_text().strip() < everywhere
        }

    def restore(self) -> None:
        for path, value in reversed(self._originals.items()):
            with suppress(OSError):
                path.write_text(value)
        self._originals.clear()
