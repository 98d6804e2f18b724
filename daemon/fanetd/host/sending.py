"""Reads how much the kernel has sent on an interface, which needs no help from the driver."""

import asyncio
from collections.abc import Callable
from pathlib import Path

POLL_EVERY_S = 1.0
COUNTERS = Path("/proc/net/dev")  # unlike /sys, it always shows this network namespace
_SENT_BYTES, _SENT_PACKETS = 8, 9


async def poll_sent(interface: str, take: Callable[[int, int], None]) -> None:
    """Gives the totals of packets and bytes, until it is cancelled."""
    while True:
        await asyncio.sleep(POLL_EVERY_S)
        if totals := read_sent(interface):
            take(*totals)


def read_sent(interface: str) -> tuple[int, int] | None:
    for line in COUNTERS.read_text(errors="replace").splitlines():
        name, _, counts = line.partition(":")
        if name.strip() == interface:
            return int(counts.split()[_SENT_PACKETS]), int(counts.split()[_SENT_BYTES])
    return None
