"""Joins the core's ring to its interface, to a routing table of its own and to the antennas.

The mesh's routes stay in the main table, so withdrawing the ring's is all that falling back takes.
A rule shows the ring's table to every packet but those that came in by the mesh.
"""

import asyncio
import errno
import logging
import socket
from contextlib import AsyncExitStack, closing, suppress
from ipaddress import IPv4Address
from math import inf

import msgspec
from pyroute2 import AsyncIPRoute, NetlinkError

from fanetd.config import Config
from fanetd.core.outputs import Pin, Send, SetRoute
from fanetd.core.ring.pointing import POINT_EVERY_S, describe_pointing
from fanetd.errors import UserError
from fanetd.host.driver import Driver
from fanetd.host.footprint import Footprint
from fanetd.host.inputs import RingHeard, RingRadioChanged
from fanetd.host.interface import NotReady, find_link, link_address_of
from fanetd.host.netlink import Table
from fanetd.host.radio import RadioSocket
from fanetd.host.router import Router

log = logging.getLogger(__name__)

LOOK_EVERY_S = 2.0
RING_TABLE, RULE_PRIORITY = 197, 32_000
FIB_RULE_INVERT = 2


class SecondRadio:
    def __init__(self, config: Config, router: Router) -> None:
        assert config.routing.ring and config.routing.ring.interface
        self._config, self._router = config, router
        self._name = config.routing.ring.interface
        self._antenna_driver = "127.0.0.1", config.routing.ring.antenna_port
        self._warnings: list[str] = []

    async def run(self) -> None:
        """However it ends, the ring's routes go: nobody would withdraw them if a link broke."""
        async with AsyncIPRoute() as netlink:
            while True:
                if found := await self._find(netlink):
                    await self._serve(netlink, *found)
                else:
                    await asyncio.sleep(LOOK_EVERY_S / 4)

    def warnings(self) -> list[str]:
        return self._warnings

    async def _find(self, netlink: AsyncIPRoute) -> tuple[Driver, int, bytes] | None:
        try:
            link = await find_link(netlink, self._name)
        except NotReady as reason:
            if self._warnings != (warnings := [f"the ring has no radio: {reason}"]):
                log.warning("%s", *warnings)
            self._warnings = warnings
            return None
        driver = self._router.driver_if_any()
        return (driver, link["index"], link_address_of(link)) if driver else None

    async def _serve(
        self, netlink: AsyncIPRoute, driver: Driver, index: int, link_address: bytes
    ) -> None:
        """Until either interface changes."""
        mesh, loop = driver.node.interface, asyncio.get_running_loop()
        async with AsyncExitStack() as stack:
            own = str(IPv4Address(mesh.address))
            radio = stack.enter_context(closing(RadioSocket(self._name, self._config.port, own)))
            footprint = Footprint(
                self._name, [], self._config.runtime_folder, Table(RING_TABLE, own)
            )
            stack.push_async_callback(self._erase, footprint)
            await footprint.adopt(netlink, index, mesh.mesh)

            def carry_out(output: Send | SetRoute | Pin) -> None:
                if isinstance(output, Send):
                    radio.send(output.to, output.datagram)
                else:
                    footprint.install(output)

            await self._repair(netlink, footprint)
            driver.on_second_radio = carry_out
            driver.give(RingRadioChanged(loop.time(), link_address))
            stack.callback(lambda: driver.give(RingRadioChanged(loop.time(), None)))
            loop.add_reader(radio.fileno(), _hear, radio, driver)
            stack.callback(loop.remove_reader, radio.fileno())
            stack.callback(asyncio.create_task(self._point(driver)).cancel)
            while await self._find(netlink) == (driver, index, link_address):
                await self._repair(netlink, footprint)
                await asyncio.sleep(LOOK_EVERY_S)

    async def _repair(self, netlink: AsyncIPRoute, footprint: Footprint) -> None:
        await footprint.repair(netlink, inf)
        self._warnings = footprint.warnings()
        try:
            await self._rule(netlink, "add")
        except NetlinkError as error:
            if error.code != errno.EEXIST:
                raise UserError(f"the kernel refuses the ring's routing rule: {error}") from None

    async def _erase(self, footprint: Footprint) -> None:
        with closing(footprint):
            async with AsyncIPRoute() as netlink:
                with suppress(NetlinkError):
                    await self._rule(netlink, "del")
                await footprint.erase(netlink)

    async def _rule(self, netlink: AsyncIPRoute, command: str) -> None:
        await netlink.rule(
            command,
            table=RING_TABLE,
            priority=RULE_PRIORITY,
            iifname=self._config.interface,
            flags=FIB_RULE_INVERT,
        )

    async def _point(self, driver: Driver) -> None:
        assert driver.node.ring
        with socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as antennas:
            while True:
                pointing = describe_pointing(driver.node.ring, asyncio.get_running_loop().time())
                with suppress(OSError):  # no driver is listening
                    antennas.sendto(msgspec.json.encode(pointing), self._antenna_driver)
                await asyncio.sleep(POINT_EVERY_S)


def _hear(radio: RadioSocket, driver: Driver) -> None:
    for datagram, source in radio.receive():
        driver.give(RingHeard(asyncio.get_running_loop().time(), datagram, source))
