"""Keeps what the `qtable` policy learns in flight over a restart."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path

from fanetd.errors import LaterFormat, UserError
from fanetd.files import write_atomically
from fanetd.inference.identity import model_id
from fanetd.inference.tables import TABLE_NAME, encode_table, read_table, table_file

log = logging.getLogger(__name__)

SAVE_EVERY_S = 60.0


class TableKeeper:
    def __init__(self, configured: str | None, state_folder: Path | None) -> None:
        self.entries = read_table(table_file(configured))
        """The policy learns in this same dictionary."""
        self._problem: str | None = None
        # What was learned on top of one table must not stand in for the next that is configured.
        start = model_id(encode_table(self.entries, {}))
        name = f"qtable-{start}.json" if configured else TABLE_NAME
        self._path = state_folder / name if state_folder else None
        if self._path and self._path.exists():
            self._restore(self._path)

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            await asyncio.sleep(SAVE_EVERY_S)
            await asyncio.to_thread(self.save)

    def warnings(self) -> list[str]:
        return [self._problem] if self._problem else []

    def save(self) -> None:
        try:
            if self._path:
                write_atomically(self._path, encode_table(self.entries.copy(), {}))
                self._problem = None
        except UserError as error:
            self._note(f"a restart would lose what the Q-table has learned: {error}")

    def _restore(self, path: Path) -> None:
        try:
            self.entries = read_table(path)
        except LaterFormat as error:
            self._path = None
            self._note(f"{error}: what the Q-table learns now will not be saved")
        except UserError as error:
            aside = path.with_suffix(".unread")
            with suppress(OSError):
                path.replace(aside)
            self._note(f"{error}. It is kept as {aside.name}, and learning starts again")

    def _note(self, problem: str) -> None:
        if problem != self._problem:
            log.warning("%s", problem)
        self._problem = problem
