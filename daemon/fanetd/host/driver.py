"""Drives one core from the event loop."""

import asyncio
from collections.abc import Callable
from math import inf

from fanetd.core.links.counters import StationCounters
from fanetd.core.node import Node
from fanetd.core.outputs import Output, Pin, Report, Save, Send, SetRoute
from fanetd.core.pacing import LONGEST_INTERVAL_S
from fanetd.host.inputs import Counted, Heard, Input, SentCounted, Stopped, TimerFired
from fanetd.host.radio import RadioSocket


class Driver:
    """After any input it does the same: carry out the outputs, and arm one timer."""

    def __init__(
        self,
        node: Node,
        apply: Callable[[Node, Input], list[Output]],
        radio: RadioSocket,
        install: Callable[[SetRoute | Pin], None],
    ) -> None:
        self.node = node
        self.radio = radio
        self.worst_lateness_s = 0.0
        self.on_report: Callable[[Report], None] = lambda _: None
        self.on_save: Callable[[Save], None] = lambda _: None
        self.on_second_radio: Callable[[Send | SetRoute | Pin], None] = lambda _: None
        self._apply = apply
        self._install = install
        self._loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[None] = self._loop.create_future()
        self._timer: asyncio.TimerHandle | None = None
        self._wake_at = inf

    async def run(self) -> None:
        """Raises whatever the core raises: without its timer it would only look alive."""
        self._loop.add_reader(self.radio.fileno(), self._on_frames)
        self._arm()
        try:
            await self._ended
        finally:
            self._loop.remove_reader(self.radio.fileno())
            if self._timer:
                self._timer.cancel()

    def stop(self, for_good: bool) -> None:
        """Tell the neighbours, and send nothing after that."""
        self._take(Stopped(self._loop.time(), for_good))
        self._ended.cancel()

    def is_on_time(self) -> bool:
        """Whether the core's timer keeps firing."""
        return abs(self._wake_at - self._loop.time()) < LONGEST_INTERVAL_S * 1.5

    def on_counters(self, stations: list[StationCounters]) -> None:
        self.give(Counted(self._loop.time(), stations))

    def on_sent(self, packets: int, size: int) -> None:
        self.give(SentCounted(self._loop.time(), packets, size))

    def give(self, event: Input) -> None:
        self._take(event)
        self._arm()

    def _on_frames(self) -> None:
        for datagram, source in self.radio.receive():
            self._take(Heard(self._loop.time(), datagram, source))
        self._arm()

    def _on_timer(self) -> None:
        due, self._wake_at = self._wake_at, inf
        now = max(due, self._loop.time())
        self.worst_lateness_s = max(self.worst_lateness_s, now - due)
        self._take(TimerFired(now))
        self._arm()

    def _take(self, event: Input) -> None:
        if self._ended.done():
            return
        mesh = self.node.interface.name
        try:
            for output in self._apply(self.node, event):
                if isinstance(output, Send | SetRoute | Pin) and output.interface != mesh:
                    self.on_second_radio(output)
                elif isinstance(output, Send):
                    self.radio.send(output.to, output.datagram, output.is_data)
                elif isinstance(output, Report):
                    self.on_report(output)
                elif isinstance(output, Save):
                    self.on_save(output)
                else:
                    self._install(output)
        except Exception as error:
            self._ended.set_exception(error)

    def _arm(self) -> None:
        deadline = self.node.next_deadline()
        if deadline != self._wake_at and not self._ended.done():
            if self._timer:
                self._timer.cancel()
            self._wake_at = deadline
            self._timer = self._loop.call_at(deadline, self._on_timer)
