"""What the tests of the daemon on real kernels share."""

import json
import socket
import sys
import threading
import time
from contextlib import suppress

FANETD = (sys.executable, "-m", "fanetd")
QUIET = {"traffic": {"flows": []}}
# A daemon with an autopilot spends two thirds of its start on importing the Kalman filter.
NO_AUTOPILOT = 'mavlink = ""'
TRIANGLE = {"motion": {"positions": [[0, 0, 50], [100, 0, 50], [50, 80, 50]]}, **QUIET}
TRIO = {"motion": {"positions": [[0, 0, 50], [180, 0, 50], [360, 0, 50]]}, **QUIET}


def ip(node, *words):
    return json.loads(node.run("ip", "-4", "-json", *words).stdout or "[]")


def our_routes(node):
    return {
        route["dst"]: route.get("gateway") for route in ip(node, "route", "show", "proto", "197")
    }


def sysctls(node):
    lines = node.run("grep", "-r", "", "/proc/sys/net/ipv4/conf").stdout.splitlines()
    return dict(line.removeprefix("/proc/sys/net/ipv4/conf/").rsplit(":", 1) for line in lines)


def set_sysctl(node, name, value):
    node.run("sh", "-c", f"echo {value} > /proc/sys/net/ipv4/conf/{name}")


def host_state(node):
    return {
        "routes": ip(node, "route", "show", "table", "all"),
        "pins": ip(node, "neighbour", "show", "nud", "permanent"),
        "sysctls": sysctls(node),
    }


class Stream:
    """Numbered datagrams from one node to another, for as long as the `with` block lasts."""

    def __init__(self, source, sink, to=None, port=7000, per_second=50):
        self.sent = 0
        self.arrivals = {}
        self._sender, self._receiver = source.socket(), sink.socket()
        self._receiver.bind((to or sink.address, port))
        self._to, self._gap = (to or sink.address, port), 1 / per_second
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        self._sender.close()
        self._receiver.close()

    @property
    def lost(self):
        return self.sent - len(self.arrivals)

    def _run(self):
        while not self._stopping.is_set():
            with suppress(OSError):
                self._sender.sendto(self.sent.to_bytes(4), self._to)
            self.sent += 1
            self._listen_for(self._gap)
        for _ in range(20):
            if self.sent - 1 not in self.arrivals:
                self._listen_for(0.1)

    def _listen_for(self, seconds):
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._receiver.settimeout(left)
            with suppress(socket.timeout):
                number = int.from_bytes(self._receiver.recv(4))
                self.arrivals[number] = time.monotonic()
