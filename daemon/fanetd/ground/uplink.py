"""A node's side of the link to the ground station."""

import asyncio
import importlib
from collections.abc import Callable
from ipaddress import IPv4Address
from pathlib import Path
from random import SystemRandom
from typing import Any

import msgspec

from fanetd.core.motion.tracker import Tracker
from fanetd.ground.logic.channel import GROUND, Channel
from fanetd.ground.settings import Mqtt
from fanetd.keys import Keyring


async def report_to_ground(
    settings: Mqtt,
    keyring: Keyring,
    state_dir: Path | None,
    tracker: Tracker,
    status: Callable[[], dict[str, Any] | None],
) -> None:
    """Runs for ever. `status` gives None while the node is not routing."""
    broker = await asyncio.to_thread(importlib.import_module, "fanetd.ground.broker")
    clock = asyncio.get_running_loop().time

    async def talk(client: Any) -> None:
        while True:
            if node := status():
                address = int(IPv4Address(node["address"]))
                channel = Channel(keyring.keys, address, GROUND, SystemRandom(), clock())
                payload = channel.seal(msgspec.msgpack.encode(node), clock())
                await client.publish(f"{settings.topic}/{broker.UP}/{node['address']}", payload)
            await asyncio.sleep(settings.interval_s)

    await broker.Connection(settings).keep(talk)
