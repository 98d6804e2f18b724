"""Runs a broker and `fanetd ground` on a node, and shows its page on the host's loopback.

The host's side is one listening socket, made before the namespaces are. Only the lab's own
process holds it, and connections run inwards only, so the nodes gain no way out.
"""

import asyncio
import shutil
import socket
import sys
from contextlib import closing, suppress
from pathlib import Path

from fanetd.errors import UserError
from fanetd.ground.config import PAGE_PORT
from fanetd_sitl.addressing import ip_address
from fanetd_sitl.lab.configuration import KEY_FILE, STATION_FILE, configure_station, map_node
from fanetd_sitl.lab.messages import Order
from fanetd_sitl.lab.network import inside, node_folder
from fanetd_sitl.lab.peers import search_path
from fanetd_sitl.lab.process import NodeProcess
from fanetd_sitl.lab.udp import LOOPBACK

STATE_FOLDER = Path("/run/ground")
# The lab has no user but root, and no network but the mesh.
BROKER_CONFIGURATION = "user root\nlistener 1883\nallow_anonymous true\nset_tcp_nodelay true\n"


def require_broker() -> None:
    if not shutil.which("mosquitto", path=search_path()):
        raise UserError("the map and controllers need `mosquitto`: install the package mosquitto")


def open_host_listener(order: Order, port: int) -> socket.socket:
    if not order.router.is_fanetd:
        raise UserError(f"the map shows what fanetd reports, so it cannot show {order.router}")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError:
        raise UserError(f"port {port} is in use or not allowed: give another --map-port") from None


class LiveMap:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._node = node = map_node(order.scenario)
        logs = Path(order.log_folder or node_folder(node))
        self._broker = NodeProcess("the broker", node, logs / "broker.log")
        self._station = NodeProcess("the ground station", node, logs / "ground.log")
        self._ground = range(node, order.scenario.nodes if order.scenario.ground else node + 1)

    async def start(self, listener: socket.socket | None) -> None:
        """Without a listener, it runs for the sake of its controllers alone."""
        configure_station(self._order)
        (node_folder(self._node) / "mosquitto.conf").write_text(BROKER_CONFIGURATION)
        self._broker.run(["mosquitto", "-c", "/run/mosquitto.conf"])
        self._station.run(
            [
                *(sys.executable, "-m", "fanetd", "ground", f"--broker={ip_address(self._node)}"),
                *(f"--key-file={KEY_FILE}", f"--state-dir={STATE_FOLDER}"),
                f"--config={STATION_FILE}",
                *(f"--node={ip_address(each)}" for each in self._ground),
            ]
        )
        while not (page := self._connect()):
            if failures := self.failures():
                raise UserError(failures[0])
            await asyncio.sleep(0.1)
        page.close()
        if listener:
            self._server = await asyncio.start_server(self._relay, sock=listener)

    def failures(self) -> list[str]:
        return [failure for each in (self._broker, self._station) if (failure := each.failure())]

    def _connect(self) -> socket.socket | None:
        with inside(self._node), suppress(OSError):
            return socket.create_connection((LOOPBACK, PAGE_PORT), timeout=0.1)
        return None

    async def _relay(self, asks: asyncio.StreamReader, browser: asyncio.StreamWriter) -> None:
        # The flight may end first, and asyncio would log that as an error.
        with closing(browser), suppress(OSError, asyncio.CancelledError):
            if page := self._connect():
                answers, station = await asyncio.open_connection(sock=page)
                await asyncio.gather(_copy(asks, station), _copy(answers, browser))


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with closing(sink), suppress(OSError):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()
