"""Mutated MAVLink from a real flight. FANETD_FUZZ sets how many frames."""

import gc
import os
import struct
import sys
from itertools import cycle, islice
from math import inf, isfinite, nan
from pathlib import Path
from random import Random

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from fanetd.autopilot.telemetry import UNDERSTOOD, Telemetry
from fanetd.autopilot.tlog import Tlog
from fanetd.core.motion.tracker import Tracker

FRAMES = int(os.environ.get("FANETD_FUZZ", 20_000))
LOG = Path(__file__).parents[2] / "data/recordings/random_a.tlog"
EXTREMES = [struct.pack("<f", each) for each in (nan, inf, -1, 0, 1e-30, 3e38, -3e38, 2, 1e6)]


def mutate(message, rng):
    frame = bytearray(message.get_msgbuf())
    at = rng.randrange(10, len(frame) - 2)
    match rng.randrange(6):
        case 0:
            return frame[: rng.randrange(len(frame))] + rng.randbytes(rng.randrange(20))
        case 1:
            frame[rng.randrange(len(frame))] ^= 1 << rng.randrange(8)
            return frame
        case 2:
            frame[rng.randrange(1, 10)] = rng.randrange(256)
        case 3:
            at -= (at - 10) % 4
            frame[at : at + 4] = rng.choice(EXTREMES)[: len(frame) - at]
        case _:
            frame[at] = rng.choice([0, 255, 17, 18, 20, 82, 177, 178, rng.randrange(256)])
    # A right checksum lets the damage reach the code behind the parser.
    checksum = mavlink.x25crc(frame[1:-2] + bytes([message.crc_extra])).crc
    return frame[:-2] + struct.pack("<H", checksum)


def test_mutated_messages_neither_crash_nor_accumulate():
    recorded = [message for _, message in Tlog(LOG.read_bytes()).messages(UNDERSTOOD)]
    download = [
        each for each in recorded if each.get_type() in ("MISSION_COUNT", "MISSION_ITEM_INT")
    ]
    script = [
        each for at in range(0, len(recorded), 100) for each in recorded[at : at + 100] + download
    ]
    others = [each for each in script if each.get_type() != "GLOBAL_POSITION_INT"]
    rng, telemetry = Random(1), Telemetry(Tracker(), 2)
    now, blocks, on_mission = 0.0, [], 0
    for index, message in enumerate(islice(cycle(script), FRAMES)):
        now += 0.06
        # Damaged positions soon make it distrust them all, which would leave prediction idle.
        if message.get_type() != "GLOBAL_POSITION_INT" or index % 5000 > 4000:
            telemetry.receive(bytes(mutate(message, rng)), now)
        else:
            telemetry.receive(bytes(mutate(rng.choice(others), rng)), now)
        if rng.random() < 0.9:
            telemetry.receive(bytes(message.get_msgbuf()), now)
        telemetry.take_requests(now)
        if forecast := telemetry.tracker.forecast(now):
            forecast.pack(now)
            on_mission += telemetry.tracker.predictor.intent is not None
        if index % 50 == 0:
            telemetry.describe(now)
            assert all(isfinite(sum(position)) for _, position in telemetry.tracker.path(now, 30))
        if index in (FRAMES // 2, FRAMES - 1):
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    assert on_mission > FRAMES / 20
    assert blocks[1] - blocks[0] < 5000
