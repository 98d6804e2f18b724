"""The routing process on each node: starts it, and measures what it costs."""

import asyncio
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from fanetd.errors import UserError
from fanetd_sitl.cores import count_cores
from fanetd_sitl.lab.configuration import CONFIGURATION_FILE, configure_daemon
from fanetd_sitl.lab.ethernet import is_udp
from fanetd_sitl.lab.messages import Order, Progress, Starting
from fanetd_sitl.lab.network import node_folder
from fanetd_sitl.lab.peers import PEERS
from fanetd_sitl.lab.process import NodeProcess
from fanetd_sitl.scoring.result import DaemonCosts

START_TIMEOUT_S = 60.0


class RoutingProcess(NodeProcess):
    def __init__(self, order: Order, node: int) -> None:
        log = Path(order.log_folder or node_folder(node)) / f"node{node}.log"
        super().__init__("the router", node, log)
        self.first_frame_s = 0.0
        self._is_fanetd = order.router.is_fanetd
        if self._is_fanetd:
            configure_daemon(order, node)
            self._command = [
                sys.executable,
                "-m",
                "fanetd",
                "run",
                f"--config={CONFIGURATION_FILE}",
            ]
        else:
            self._command = PEERS[order.router.protocol].command(node, node_folder(node))

    def spawn(self) -> None:
        self.run(self._command)

    async def start(self, port: socket.socket) -> None:
        """Spawn it, then wait until it has spoken and has finished loading."""
        started = time.monotonic()
        self.spawn()
        while not self.first_frame_s:
            if failure := self.failure():
                raise UserError(failure)
            if time.monotonic() - started > START_TIMEOUT_S:
                raise UserError(f"{self.title} sent nothing: {self.last_words()}")
            with suppress(TimeoutError):
                data = await asyncio.wait_for(asyncio.get_running_loop().sock_recv(port, 2048), 0.2)
                if is_udp(data):
                    self.first_frame_s = time.monotonic() - started
        while self._is_fanetd and time.monotonic() - started < START_TIMEOUT_S:
            before = self.cpu_s()
            await asyncio.sleep(0.2)
            if self.cpu_s() - before < 0.02:
                break


async def start_routers(
    order: Order, ports: list[socket.socket], tell: Callable[[Progress], None]
) -> list[RoutingProcess]:
    routers = [RoutingProcess(order, node) for node in range(len(ports))]
    # Loading Python is heavy, so one core stays free for other labs that are flying.
    cores = max(1, count_cores() - (0 if order.use_all_cores else 1))
    slots = asyncio.Semaphore(cores if order.router.is_fanetd else 64)

    async def start(router: RoutingProcess, port: socket.socket) -> None:
        async with slots:
            await router.start(port)

    for done, started in enumerate(asyncio.as_completed([*map(start, routers, ports)]), 1):
        await started
        tell(Starting("Starting routers", done, len(routers)))
    return routers


def mean_costs(processes: list[RoutingProcess], cpu_before: float, seconds: float) -> DaemonCosts:
    cpu_s = fmean(process.cpu_s() for process in processes) - cpu_before
    return DaemonCosts(
        cpu_percent=round(100 * cpu_s / seconds, 3),
        memory_mb=round(fmean(process.memory_mb() for process in processes), 1),
        first_frame_s=round(fmean(process.first_frame_s for process in processes), 2),
    )
