"""Starts a lab in namespaces of its own, and relays what it says.

The process inside is the first of a new PID namespace. When it ends, for whatever reason, the
kernel kills every other process there, and the network namespaces go with their last user. It
ends as soon as our end of its standard input closes, so even `kill -9` leaves nothing behind.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import msgspec

from fanetd.errors import UserError
from fanetd_sitl.lab.configuration import runs_station
from fanetd_sitl.lab.environment import INSIDE_MODULE, lab_environment
from fanetd_sitl.lab.ground_station import open_host_sockets
from fanetd_sitl.lab.live_map import open_host_listener, require_broker
from fanetd_sitl.lab.messages import Command, Failed, Landed, Message, Obeyed, Order, Progress
from fanetd_sitl.lab.peers import search_path

NO_NAMESPACES = """cannot create namespaces ({reason}). Either run as root, or allow them for users:
  sudo sysctl user.max_user_namespaces=15000
  sudo sysctl kernel.unprivileged_userns_clone=1                # older Debian
  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0    # Ubuntu 23.10 and later
A container needs --privileged. `fanetd sim` needs none of this."""


def _isolation() -> list[str]:
    if sys.platform != "linux":
        raise UserError("the lab needs Linux; `fanetd sim` runs anywhere")
    for program, package in (("unshare", "util-linux"), ("ip", "iproute2"), ("mount", "mount")):
        if not shutil.which(program, path=search_path()):
            raise UserError(f"the lab needs `{program}`: install the package {package}")
    command = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
    if os.geteuid():
        command.append("--map-root-user")
    trial = subprocess.run(
        [*command, "true"], capture_output=True, text=True, env=lab_environment()
    )
    if trial.returncode:
        raise UserError(NO_NAMESPACES.format(reason=trial.stderr.strip()))
    return command


class RunningLab:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.pid = process.pid
        self._process = process

    def send(self, message: Order | Command) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `messages` will say so
            self._process.stdin.write(msgspec.json.encode(message) + b"\n")
            self._process.stdin.flush()

    def messages(self) -> Iterator[Progress | Obeyed | Landed]:
        assert self._process.stdout
        decoder = msgspec.json.Decoder(Message)
        for line in self._process.stdout:
            message = decoder.decode(line)
            if isinstance(message, Failed):
                raise UserError(message.reason)
            yield message
        raise UserError("the lab stopped before the flight was over")


def _spawn(order: Order) -> "subprocess.Popen[bytes]":
    isolation, port = _isolation(), order.ground_station
    if runs_station(order):
        require_broker()
    with ExitStack() as ours:
        sockets = open_host_sockets(order.scenario, port) if port else []
        if order.map_port:
            sockets.append(open_host_listener(order, order.map_port))
        descriptors = [ours.enter_context(each).fileno() for each in sockets]
        return subprocess.Popen(
            [*isolation, sys.executable, "-m", INSIDE_MODULE, *map(str, descriptors)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=descriptors,
            env=lab_environment(),
            process_group=0,  # Ctrl-C is ours to handle
        )


@contextmanager
def start_lab(order: Order) -> Iterator[RunningLab]:
    with _spawn(order) as process:
        assert process.stdin
        try:
            lab = RunningLab(process)
            lab.send(order)
            yield lab
        finally:
            with suppress(BrokenPipeError):
                process.stdin.close()
            process.wait()


def run_lab(order: Order, on_progress: Callable[[Progress], None] = lambda _: None) -> Landed:
    with start_lab(order) as lab:
        messages = lab.messages()
        while not isinstance(message := next(messages), Landed):
            assert not isinstance(message, Obeyed)
            on_progress(message)
        return message
