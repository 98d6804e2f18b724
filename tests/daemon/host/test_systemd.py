import asyncio
import socket

import pytest

from fanetd.host.systemd import feed_watchdog, notify


@pytest.fixture
def manager(monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as listener:
        listener.bind("")
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + listener.getsockname()[1:].decode())
        monkeypatch.setenv("WATCHDOG_USEC", "4000")
        monkeypatch.delenv("WATCHDOG_PID", raising=False)
        yield listener


async def test_the_watchdog_is_fed_only_while_healthy(manager):
    answers = [False, True, False, False]

    def is_healthy():
        if not answers:
            raise asyncio.CancelledError
        return answers.pop()

    notify("READY=1")
    await asyncio.wait([asyncio.create_task(feed_watchdog(is_healthy))])
    assert [manager.recv(64), manager.recv(64)] == [b"READY=1", b"WATCHDOG=1"]
    with pytest.raises(BlockingIOError):
        manager.recv(64)
