"""A real mosquitto, a real `fanetd ground`, and real uplinks, all on loopback."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from urllib.request import ProxyHandler, build_opener

import pytest

from desk_swarm import standing, status_of
from fanetd.ground.settings import Mqtt
from fanetd.ground.uplink import Uplink
from fanetd.keys import Keyring
from fanetd_sitl.lab.peers import search_path
from key_files import write_key


class Site:
    def __init__(self, folder, afterwards):
        self.folder, self._afterwards = folder, afterwards
        self.port, self.plain_port, self.page_port = free_ports(3)
        self.url = f"http://127.0.0.1:{self.page_port}/"
        self.key_file = folder / "swarm.key"
        self.uplinks = []
        write_key(self.key_file)

    def start(self, *command, **options):
        process = self._afterwards.enter_context(subprocess.Popen(command, **options))
        self._afterwards.callback(process.kill)
        return process

    def start_broker(self, text=None):
        text = text or f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
        (path := self.folder / "mosquitto.conf").write_text("user root\n" + text)
        return self.start(shutil.which("mosquitto", path=search_path()), "-c", path)

    def start_station(self, *flags, **environment):
        return self.start(
            *(sys.executable, "-m", "fanetd", "ground", f"--key-file={self.key_file}"),
            *(f"--broker=127.0.0.1:{self.port}", f"--listen={self.page_port}", "--node=10.77.0.1"),
            *flags,
            env=os.environ | environment,
        )

    def start_uplink(self, status, tracker=None, keeper=None, **settings):
        """`status` is a node's number, or a function."""
        mqtt = Mqtt(host="127.0.0.1", port=self.port, interval_s=0.2, **settings)
        describe = status if callable(status) else lambda: status_of(status)
        uplink = Uplink(mqtt, Keyring(self.key_file, None), keeper, tracker or standing(), describe)
        self.uplinks.append(task := asyncio.create_task(uplink.run()))
        return task

    def get(self, path):
        return build_opener(ProxyHandler({})).open(path, timeout=10)

    def picture(self):
        with self.get(self.url + "swarm.json") as answer:
            return json.load(answer)

    async def until(self, condition):
        deadline = time.monotonic() + 40
        while True:
            with suppress(OSError, IndexError):
                if found := await asyncio.to_thread(condition):
                    return found
            assert time.monotonic() < deadline
            await asyncio.sleep(0.1)


def free_ports(count):
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in servers]


@pytest.fixture
async def site(tmp_path):
    with ExitStack() as afterwards:
        yield (made := Site(tmp_path, afterwards))
        for task in made.uplinks:
            task.cancel()
        await asyncio.gather(*made.uplinks, return_exceptions=True)
