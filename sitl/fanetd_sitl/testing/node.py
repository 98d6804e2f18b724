"""One drone or ground node of a swarm, as a test sees it."""

import json
import signal
import socket as sockets
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE, CompletedProcess
from typing import Any

from fanetd.errors import UserError
from fanetd.host.control import RUNTIME_FOLDER, ask
from fanetd_sitl.addressing import INTERFACE, ip_address
from fanetd_sitl.lab.attach import command_on_node, folder_of_node, node_environment
from fanetd_sitl.lab.messages import RebootAutopilot, SetGps, StartRouter, StopRouter
from fanetd_sitl.testing.connection import Connection
from fanetd_sitl.testing.program import Program

_HAND_OVER_SOCKET = """
import socket, sys
made = socket.socket(*map(int, sys.argv[1:]))
socket.send_fds(socket.socket(fileno=0), [b"."], [made.fileno()])
"""


class Node:
    def __init__(self, connection: Connection, index: int, is_drone: bool, logs: Path) -> None:
        self.index = index
        self.address = ip_address(index)
        self.folder = folder_of_node(connection.lab_id, index)
        """What the node sees as /run. Its fanetd.toml and swarm.key are there."""
        self._connection = connection
        self._is_drone = is_drone
        self._log = logs / f"node{index}.log"
        self._programs: list[Program] = []

    def start(self, *command: str | Path, **options: Any) -> Program:
        """Start a program. `options` are those of `subprocess.Popen`."""
        self._connection.check_flying()
        words = command_on_node(self._connection.lab_id, self.index, [*map(str, command)])
        defaults: dict[str, Any] = {"stdin": DEVNULL, "text": True, "env": node_environment()}
        self._programs.append(program := Program(words, **defaults | options))
        return program

    def run(
        self, *command: str | Path, check: bool = True, timeout: float = 60, **options: Any
    ) -> CompletedProcess[str]:
        """Run a program to its end. Unless `check` is off, it must succeed."""
        program = self.start(*command, stdout=PIPE, stderr=PIPE, **options)
        try:
            output, errors = program.communicate(timeout=timeout)
        finally:
            program.kill()
        self._programs.remove(program)
        if check and program.returncode:
            raise AssertionError(
                f"on node {self.index}, {command} exited with {program.returncode}:\n"
                f"{output}{errors}"
            )
        return CompletedProcess(command, program.returncode, output, errors)

    def socket(
        self, family: int = sockets.AF_INET, kind: int = sockets.SOCK_DGRAM, protocol: int = 0
    ) -> sockets.socket:
        """A socket of this node's, for use in the test's own process. Close it afterwards."""
        ours, theirs = sockets.socketpair()
        with ours, theirs:
            numbers = (str(int(each)) for each in (family, kind, protocol))
            self.run(sys.executable, "-ISc", _HAND_OVER_SOCKET, *numbers, stdin=theirs)
            return sockets.socket(fileno=sockets.recv_fds(ours, 1, 1)[1][0])

    def status(self) -> Any:
        """What `fanetd status --json` prints. Raises UserError while the daemon is not routing."""
        return ask(self.folder / RUNTIME_FOLDER.name, {"command": "status"})

    def next_hop(self, address: str) -> str | None:
        """Where the kernel would send a packet for `address`, if anywhere."""
        answer = self.run("ip", "-json", "route", "get", address, check=False)
        if answer.returncode:
            return None
        return str(json.loads(answer.stdout)[0].get("gateway", address))

    def log(self) -> str:
        """All that its router has printed, across restarts."""
        return self._log.read_text(errors="replace")

    def stop_router(self, how: int = signal.SIGTERM) -> None:
        """Send a signal, and wait for the router to end."""
        self._connection.command(StopRouter(self.index, how))

    def kill_router(self) -> None:
        self.stop_router(signal.SIGKILL)

    def start_router(self) -> None:
        """Returns at once, so the test can watch it come up."""
        self._connection.command(StartRouter(self.index))

    def restart_router(self, how: int = signal.SIGTERM) -> None:
        self.stop_router(how)
        self.start_router()

    def set_interface(self, *, up: bool) -> None:
        self.run("ip", "link", "set", INTERFACE, "up" if up else "down")

    def set_gps(self, *, working: bool) -> None:
        self._connection.command(SetGps(self._drone(), working))

    def reboot_autopilot(self) -> None:
        self._connection.command(RebootAutopilot(self._drone()))

    def _drone(self) -> int:
        if not self._is_drone:
            raise UserError(f"node {self.index} is a ground node: it has no autopilot")
        return self.index

    def reap_programs(self) -> None:
        """For after the flight, whose end has killed them."""
        for program in self._programs:
            with program:
                pass
