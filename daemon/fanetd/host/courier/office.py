"""Joins a core's courier to the disk and to applications."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from typing import TypeVar

from fanetd.config import Config
from fanetd.core.outputs import Save
from fanetd.core.services.courier.service import Courier
from fanetd.core.services.courier.settings import CourierSettings
from fanetd.errors import UserError
from fanetd.host.courier.disk import Disk
from fanetd.host.courier.messages import ACCEPTED
from fanetd.host.courier.ports import Address, Inlet, Outlet
from fanetd.host.driver import Driver
from fanetd.host.inputs import Collected, Posted, Restored, Saved

LOOK_EVERY_S = 0.5
RETRY_DISK_S = 1.0
NOTE_TIME_EVERY_S = 30.0

T = TypeVar("T")
_Posts = list[tuple[bytes, Address]]


class Office:
    def __init__(
        self, config: Config, settings: CourierSettings, driver: Callable[[], Driver | None]
    ) -> None:
        self._settings = settings
        self._disk = Disk(config.state_folder or config.runtime_folder)
        self._outlasts_reboot = config.state_folder is not None
        self._driver = driver
        self._thread = ThreadPoolExecutor(1, "courier")
        self._shift: _Shift | None = None

    async def run(self) -> None:
        """A new core, as after a change of interface, starts from the disk like a new process."""
        while True:
            if driver := self._driver():
                await self._serve(driver)
            await asyncio.sleep(LOOK_EVERY_S / 5)

    def warnings(self) -> list[str]:
        faults = [self._disk.damage, *(self._shift.faults() if self._shift else ())]
        if not self._outlasts_reboot:
            faults.append("a reboot will empty the courier's store: give --state-dir")
        return list(filter(None, faults))

    async def _serve(self, driver: Driver) -> None:
        with ExitStack() as afterwards:
            inlet = afterwards.enter_context(closing(Inlet(self._settings.send_port)))
            outlet = afterwards.enter_context(closing(Outlet(self._settings.deliver_port)))
            afterwards.callback(self._thread.submit, self._disk.close)
            shift = _Shift(driver, self._disk, self._thread, inlet, outlet)
            self._shift = afterwards.enter_context(closing(shift))
            await shift.restore()
            while self._driver() is driver:
                await shift.work()


class _Shift:
    """The time for which one core is served."""

    def __init__(
        self, driver: Driver, disk: Disk, thread: ThreadPoolExecutor, inlet: Inlet, outlet: Outlet
    ) -> None:
        assert driver.node.courier
        self._courier: Courier = driver.node.courier
        self._driver, self._disk, self._thread = driver, disk, thread
        self._inlet, self._outlet = inlet, outlet
        self._loop = asyncio.get_running_loop()
        self._posts: _Posts = []
        self._saves: asyncio.Queue[tuple[Save, _Posts]] = asyncio.Queue()
        self._disk_fault: str | None = None
        self._written_at = self._loop.time()
        driver.on_save = self._on_save
        self._loop.add_reader(inlet.socket, self._on_posts)
        self._loop.add_reader(outlet.socket, self._on_confirmations)

    async def restore(self) -> None:
        content = await self._insist(self._disk.open)
        self._driver.give(Restored(self._now, *content))

    async def work(self) -> None:
        """One write, or one short wait for it."""
        try:
            async with asyncio.timeout(LOOK_EVERY_S):
                save, posts = await self._saves.get()
        except TimeoutError:
            if self._courier.store.held and self._now - self._written_at > NOTE_TIME_EVERY_S:
                await self._write(Save([], [], {}))
        else:
            if save.kept or save.dropped or save.delivered:
                await self._write(save)
            for datagram, application in posts:
                self._inlet.answer(ACCEPTED, datagram, application)
            self._driver.give(Saved(self._now))
        self._outlet.offer(self._courier.deliverable(self._now), self._now)

    def faults(self) -> list[str | None]:
        port = self._courier.settings.deliver_port
        is_unheard = self._outlet.is_unheard and self._courier.store.held
        unheard = f"parcels wait here, but no application listens on port {port}"
        return [self._disk_fault, unheard if is_unheard else None]

    def close(self) -> None:
        """The core has stopped, so what it has yet to save is saved for it."""
        self._loop.remove_reader(self._inlet.socket)
        self._loop.remove_reader(self._outlet.socket)
        self._driver.on_save = lambda _: None
        while not self._saves.empty():
            self._thread.submit(self._disk.write, self._saves.get_nowait()[0])
        self._thread.submit(self._disk.write, self._courier.last_save(self._outlet.confirmed()))

    @property
    def _now(self) -> float:
        return self._loop.time()

    async def _write(self, save: Save) -> None:
        await self._insist(partial(self._disk.write, save))

    async def _insist(self, job: Callable[[], T]) -> T:
        """It tries until the disk works. Meanwhile the core takes nothing more."""
        while True:
            try:
                result = await self._loop.run_in_executor(self._thread, job)
            except UserError as error:
                self._disk_fault = str(error)
                await asyncio.sleep(RETRY_DISK_S)
            else:
                self._disk_fault, self._written_at = None, self._now
                return result

    def _on_save(self, save: Save) -> None:
        self._saves.put_nowait((save, self._posts))
        self._posts = []

    def _on_posts(self) -> None:
        for datagram, application in self._inlet.receive():
            now = self._now
            if refusal := self._courier.refusal(datagram, now):
                self._inlet.answer(refusal, datagram, application)
            else:
                self._posts.append((datagram, application))
            self._driver.give(Posted(now, None if refusal else datagram))

    def _on_confirmations(self) -> None:
        if names := self._outlet.confirmed():
            self._driver.give(Collected(self._now, names))
