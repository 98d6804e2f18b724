"""Keeps the courier's store in SQLite. Every method blocks, so one thread of its own calls them.

Times are stored on a clock that runs only while the machine does. It is the monotonic clock plus an
offset, which is set anew after a reboot so that the clock goes on from the last write.
"""

import logging
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, msgpack

from fanetd.core.outputs import Save
from fanetd.core.services.courier.ledger import Ranges
from fanetd.core.services.courier.parcels import Parcel
from fanetd.errors import UserError
from fanetd.files import refuse_later_version

log = logging.getLogger(__name__)

FILE_NAME = "courier.db"
VERSION = 1
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")

_SCHEMA = f"""
BEGIN;
CREATE TABLE parcels (name BLOB UNIQUE, hops INTEGER, born REAL, expires REAL, payload BLOB);
CREATE TABLE delivered (run BLOB UNIQUE, ranges BLOB);
CREATE TABLE clock (boot TEXT, offset REAL, time REAL);
INSERT INTO clock VALUES (NULL, 0, 0);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Disk:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self.damage: str | None = None
        self._database: sqlite3.Connection | None = None
        self._offset = 0.0
        self._boot = _boot_id()

    def open(self) -> tuple[list[Parcel], Ranges]:
        """A damaged file is set aside, since nobody can mend it in the air."""
        try:
            try:
                return self._load()
            except (sqlite3.DatabaseError, DecodeError, TypeError) as error:
                if getattr(error, "sqlite_errorcode", _DAMAGE[0]) & 0xFF not in _DAMAGE:
                    raise
                self._set_aside(error)
                return self._load()
        except (OSError, sqlite3.Error) as error:
            raise UserError(f"cannot use {self.path}: {error}") from None

    def write(self, save: Save) -> None:
        """All of it or none, and past the disk's cache."""
        assert self._database
        offset = self._offset
        kept = [(p.name, p.hops, p.born + offset, p.expires + offset, p.payload) for p in save.kept]
        runs = [(run, msgpack.encode(ranges)) for run, ranges in save.delivered.items() if ranges]
        try:
            with self._database as database:
                database.executemany("DELETE FROM parcels WHERE name = ?", zip(save.dropped))
                database.executemany("REPLACE INTO parcels VALUES (?, ?, ?, ?, ?)", kept)
                database.executemany("DELETE FROM delivered WHERE run = ?", zip(save.delivered))
                database.executemany("INSERT INTO delivered VALUES (?, ?)", runs)
                clock = self._boot, offset, time.monotonic() + offset
                database.execute("UPDATE clock SET boot = ?, offset = ?, time = ?", clock)
        except sqlite3.Error as error:
            raise UserError(f"cannot write {self.path}: {error}") from None

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _load(self) -> tuple[list[Parcel], Ranges]:
        database = self._database = self._connect()
        boot, offset, written_at = database.execute("SELECT * FROM clock").fetchone()
        is_same_boot = boot is not None and boot == self._boot
        self._offset = offset = offset if is_same_boot else written_at - time.monotonic()
        rows = database.execute("SELECT * FROM parcels ORDER BY rowid")
        parcels = [
            Parcel(name, n, born - offset, end - offset, p) for name, n, born, end, p in rows
        ]
        runs = database.execute("SELECT * FROM delivered ORDER BY rowid")
        delivered = {run: msgpack.decode(ranges, type=list[int]) for run, ranges in runs}
        self.write(Save([], [], {}))
        return parcels, delivered

    def _connect(self) -> sqlite3.Connection:
        self.close()
        self.path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        database = self._database = sqlite3.connect(self.path, timeout=1)
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        refuse_later_version(version, VERSION, self.path)
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        if version == 0:
            database.executescript(_SCHEMA)
        return database

    def _set_aside(self, error: Exception) -> None:
        self.close()
        aside = self.path.with_suffix(".damaged")
        self.path.replace(aside)
        with suppress(FileNotFoundError):
            Path(f"{self.path}-wal").replace(f"{aside}-wal")
        self.damage = f"the courier's store was damaged ({error}): it starts empty, see {aside}"
        log.warning("%s", self.damage)


def _boot_id() -> str | None:
    with suppress(OSError):
        return BOOT_ID.read_text()
    return None
