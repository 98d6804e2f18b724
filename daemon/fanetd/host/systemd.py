"""Tells systemd that a service is ready and alive. Outside systemd, nothing happens."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable

log = logging.getLogger(__name__)

FEEDS_PER_TIMEOUT = 4


def notify(message: str) -> None:
    """Send a line of sd_notify(3), such as `READY=1`."""
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as manager:
            manager.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)
    except OSError as error:
        log.warning("cannot reach systemd at %s: %s", address, error.strerror)


async def feed_watchdog(is_healthy: Callable[[], bool] = lambda: True) -> None:
    """Runs for ever. systemd restarts a service that stays unhealthy, or whose loop is stuck."""
    timeout_s = _watchdog_timeout_s()
    if not timeout_s:
        await asyncio.Event().wait()
    while True:
        if is_healthy():
            notify("WATCHDOG=1")
        await asyncio.sleep(timeout_s / FEEDS_PER_TIMEOUT)


def _watchdog_timeout_s() -> float:
    microseconds, own_pid = os.environ.get("WATCHDOG_USEC", ""), str(os.getpid())
    is_for_us = os.environ.get("WATCHDOG_PID", own_pid) == own_pid
    return int(microseconds) / 1e6 if is_for_us and microseconds.isdecimal() else 0.0
