"""Drives one core from the event loop."""

import asyncio
from math import inf

from fanetd.core.links.counters import StationCounters
from fanetd.core.node import Node
from fanetd.core.outputs import Send
from fanetd.core.pacing import LONGEST_INTERVAL_S
from fanetd.host.kernel import KernelTables
from fanetd.host.radio import RadioSocket


class Driver:
    """After any input it does the same: carry out the outputs, and arm one timer."""

    def __init__(self, node: Node, radio: RadioSocket, kernel: KernelTables) -> None:
        self.node = node
        self._radio = radio
        self._kernel = kernel
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._wake_at = inf

    async def run(self) -> None:
        self._loop.add_reader(self._radio.fileno(), self._on_frames)
        self._act()
        try:
            await self._loop.create_future()
        finally:
            self._loop.remove_reader(self._radio.fileno())
            if self._timer:
                self._timer.cancel()

    def is_on_time(self) -> bool:
        """Whether the core's timer keeps firing."""
        return abs(self._wake_at - self._loop.time()) < LONGEST_INTERVAL_S * 1.5

    def on_counters(self, stations: list[StationCounters]) -> None:
        self.node.on_counters(stations, self._loop.time())
        self._act()

    def _on_frames(self) -> None:
        for datagram, source in self._radio.receive():
            self.node.receive(datagram, source, self._loop.time())
        self._act()

    def _on_timer(self) -> None:
        now, self._wake_at = max(self._wake_at, self._loop.time()), inf
        self.node.on_timer(now)
        self._act()

    def _act(self) -> None:
        for output in self.node.take_outputs():
            if isinstance(output, Send):
                self._radio.send(output.to, output.datagram)
            else:
                self._kernel.want(output)
        deadline = self.node.next_deadline()
        if deadline != self._wake_at:
            if self._timer:
                self._timer.cancel()
            self._wake_at = deadline
            self._timer = self._loop.call_at(deadline, self._on_timer)
