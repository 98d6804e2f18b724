"""The routing process on each node: starts it, and measures what it costs."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import fmean

import msgspec

from fanetd.errors import UserError
from fanetd.keys import write_key
from fanetd_sitl.addressing import INTERFACE
from fanetd_sitl.lab.ethernet import is_udp
from fanetd_sitl.lab.messages import Order
from fanetd_sitl.lab.network import node_folder, on_node
from fanetd_sitl.lab.peers import PEERS
from fanetd_sitl.scoring.result import DaemonCosts
from fanetd_sitl.world.frame import LocalFrame

MAVLINK_PORT = 14550
COUNTERS_FILE = "stations.json"
KEY_FILE = Path("/run/swarm.key")
START_TIMEOUT_S = 60.0


class RoutingProcess:
    def __init__(self, order: Order, node: int) -> None:
        self._order = order
        self._node = node
        self._folder = node_folder(node)
        self._log = Path(order.log_folder or self._folder) / f"node{node}.log"
        self.first_frame_s = 0.0

    def spawn(self) -> None:
        router = self._order.router
        if router.is_fanetd:
            command = self._fanetd_command()
        else:
            command = PEERS[router.protocol].command(self._node, self._folder)
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [*on_node(self._node), *command], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def _fanetd_command(self) -> list[str]:
        scenario, router = self._order.scenario, self._order.router
        if not KEY_FILE.exists():
            write_key(KEY_FILE)
        if not (self._folder / KEY_FILE.name).exists():
            os.link(KEY_FILE, self._folder / KEY_FILE.name)
        settings = [f'station_counters = "/run/{COUNTERS_FILE}"'] * scenario.radio.station_counters
        settings += [
            f"routing.{key} = {msgspec.json.encode(value).decode()}"
            for key, value in msgspec.to_builtins(scenario.routing).items()
        ]
        (self._folder / "fanetd.toml").write_text("\n".join(settings))
        if self._node < scenario.drones:
            motion = f"--mavlink=udpin:127.0.0.1:{MAVLINK_PORT}"
        else:
            place = scenario.ground[self._node - scenario.drones]
            motion = "--position={},{},{}".format(*LocalFrame(scenario.origin).to_geodetic(place))
        return [
            *(sys.executable, "-m", "fanetd", "run", "--config=/run/fanetd.toml", motion),
            *(f"--interface={INTERFACE}", f"--key-file={KEY_FILE}"),
            *(f"--protocol={router.protocol}", f"--policy={router.policy}"),
        ]

    async def start(self, port: socket.socket) -> None:
        """Spawn it, then wait until it has spoken and has finished loading."""
        started = time.monotonic()
        self.spawn()
        while not self.first_frame_s:
            if failure := self.failure():
                raise UserError(failure)
            if time.monotonic() - started > START_TIMEOUT_S:
                raise UserError(
                    f"the router on node {self._node} sent nothing: {self._last_words()}"
                )
            with suppress(TimeoutError):
                data = await asyncio.wait_for(asyncio.get_running_loop().sock_recv(port, 2048), 0.2)
                if is_udp(data):
                    self.first_frame_s = time.monotonic() - started
        while self._order.router.is_fanetd and time.monotonic() - started < START_TIMEOUT_S:
            before = self.cpu_s()
            await asyncio.sleep(0.2)
            if self.cpu_s() - before < 0.02:
                break

    def _last_words(self) -> str:
        return " / ".join(self._log.read_text(errors="replace").splitlines()[-3:])

    def failure(self) -> str | None:
        if self.process.poll() is None:
            return None
        status = self.process.returncode
        return f"the router on node {self._node} exited with {status}: {self._last_words()}"

    def cpu_s(self) -> float:
        """From the process's own CPU clock, which is finer than the ticks in /proc."""
        with suppress(OSError):
            return time.clock_gettime((~self.process.pid << 3) | 2)
        return 0.0

    def memory_mb(self) -> float:
        with suppress(OSError):
            pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
            return pages * os.sysconf("SC_PAGE_SIZE") / 1e6
        return 0.0


def mean_costs(processes: list[RoutingProcess], cpu_before: float, seconds: float) -> DaemonCosts:
    cpu_s = fmean(process.cpu_s() for process in processes) - cpu_before
    return DaemonCosts(
        cpu_percent=round(100 * cpu_s / seconds, 3),
        memory_mb=round(fmean(process.memory_mb() for process in processes), 1),
        first_frame_s=round(fmean(process.first_frame_s for process in processes), 2),
    )
