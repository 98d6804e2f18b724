"""Reads per-station counters from where the lab serves them, as a driver would."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from fanetd.core.links.counters import StationCounters

POLL_EVERY_S = 0.2


async def poll_stations(source: str, take: Callable[[list[StationCounters]], None]) -> None:
    decoder = msgspec.json.Decoder(list[StationCounters])
    while True:
        with suppress(OSError, msgspec.DecodeError):
            take(decoder.decode(await asyncio.to_thread(Path(source).read_bytes)))
        await asyncio.sleep(POLL_EVERY_S)
