"""Reads per-station counters from the radio's driver, or from the file that the lab serves."""

import asyncio
import errno
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from fanetd.core.links.counters import StationCounters
from fanetd.host import nl80211

POLL_EVERY_S = 0.2
REST_PER_WORK = 20  # some drivers ask their firmware over a slow bus, which packets also need

Take = Callable[[list[StationCounters]], None]


async def poll_stations(source: str | None, interface: str, take: Take) -> None:
    """Polls the file `source`, or else nl80211. Returns only if the driver has nothing to give."""
    if source is None:
        await _poll_driver(interface, take)
    else:
        await _poll_file(Path(source), take)


async def _poll_file(path: Path, take: Take) -> None:
    decoder = msgspec.json.Decoder(list[StationCounters])
    while True:
        with suppress(OSError, msgspec.DecodeError):
            take(decoder.decode(await asyncio.to_thread(path.read_bytes)))
        await asyncio.sleep(POLL_EVERY_S)


async def _poll_driver(interface: str, take: Take) -> None:
    with suppress(OSError), nl80211.connect() as connection:
        radio = await asyncio.to_thread(nl80211.Wireless, connection, interface)
        outcomes = Outcomes()
        while True:
            started = time.monotonic()
            try:
                stations = await asyncio.to_thread(radio.stations)
            except OSError as error:
                # Any other error passes, as when the interface is down for a while.
                if error.errno == errno.EOPNOTSUPP:
                    return
                stations = []
            worked = time.monotonic() - started
            if counters := outcomes.update(stations):
                take(counters)
            await asyncio.sleep(max(POLL_EVERY_S, worked * REST_PER_WORK))


class Outcomes:
    """Turns a driver's counters into totals of the packets whose fate is known.

    mac80211 counts a packet when it goes to the driver and a failure only when the last retry is
    over, so packets stuck behind a dead link would look delivered. An acknowledgement resets the
    station's inactive time, so nothing counts as delivered while that time is long.
    """

    def __init__(self) -> None:
        self._known: dict[bytes, tuple[nl80211.Station, StationCounters]] = {}

    def update(self, stations: list[nl80211.Station]) -> list[StationCounters]:
        self._known = {each.link_address: (each, self._totals(each)) for each in stations}
        return [totals for _, totals in self._known.values()]

    def _totals(self, station: nl80211.Station) -> StationCounters:
        queued = station.queued or 0
        if station.link_address not in self._known:
            return StationCounters(station.link_address, station.signal_dbm, 0, 0, 0, queued)
        last, totals = self._known[station.link_address]
        failed = _growth(last.failed, station.failed)
        is_active = (station.inactive_ms or 0) <= POLL_EVERY_S * 1000
        can_tell = is_active and station.failed is not None
        delivered = max(0, _growth(last.packets, station.packets) - failed) if can_tell else 0
        return StationCounters(
            station.link_address,
            station.signal_dbm,
            sent=totals.sent + delivered + failed,
            failed=totals.failed + failed,
            retries=totals.retries + _growth(last.retries, station.retries),
            queued=queued,
        )


def _growth(before: int | None, after: int | None) -> int:
    """A counter falls when it wraps, or when the kernel forgets a station and meets it again."""
    return 0 if before is None or after is None else max(0, after - before)
