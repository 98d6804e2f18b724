import gzip
import io
import json
import struct
from contextlib import suppress
from functools import partial
from random import Random

import pytest
from click.testing import CliRunner

from fanetd.cli import fanetd
from fanetd.config import DEFAULT_PORT
from fanetd.core.wire.gate import Gate
from fanetd.core.wire.sections import PROBE, REPORTS
from fanetd.errors import UserError
from fanetd.keys import read_keys
from fanetd.recorder.datagrams import read_datagrams
from key_files import write_key

SENDER, RECEIVER = 0x0A4D0001, 0x0A4D0002
LINK_HEADERS = {
    1: bytes(12) + b"\x08\x00",
    101: b"",
    113: bytes(14) + b"\x08\x00",
    276: b"\x08\x00" + bytes(18),
}


@pytest.fixture
def key(tmp_path):
    write_key(path := tmp_path / "swarm.key")
    return path


def packet(key, sections):
    sealed = Gate(read_keys(key), SENDER, Random(1), 0.0).seal(sections, RECEIVER, 1.5)
    ip = struct.pack("!BxH5xB2xII", 0x45, 28 + len(sealed), 17, SENDER, RECEIVER)
    return ip + struct.pack("!HHH2x", DEFAULT_PORT, DEFAULT_PORT, 8 + len(sealed)) + sealed


def pcap(packets, link=1, order="<", magic=0xA1B2C3D4, fraction=250_000):
    frames = [LINK_HEADERS.get(link, b"") + each for each in packets]
    return struct.pack(f"{order}IHH8xII", magic, 2, 4, 65535, link) + b"".join(
        struct.pack(f"{order}IIII", 100, fraction, len(each), len(each)) + each for each in frames
    )


def pcapng(packets, order="<", resolution=None, ticks=100_250_000):
    """With a first interface in monitor mode, and a block of statistics at the end."""

    def block(kind, layout, *fields, rest=b""):
        body = struct.pack(order + layout, *fields) + rest + bytes(-len(rest) % 4)
        length = struct.pack(f"{order}I", len(body) + 12)
        return struct.pack(f"{order}I", kind) + length + body + length

    options = struct.pack(f"{order}HH8s", 2, 5, b"wlan0")
    options += struct.pack(f"{order}HHB3x", 9, 1, resolution) if resolution else b""
    blocks = [
        block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1),
        block(1, "H2xI", 127, 65535),
        block(1, "H2xI", 101, 65535, rest=options + bytes(4)),
    ]
    for each in packets:
        fields = *divmod(ticks, 1 << 32), len(each), len(each)
        blocks += [block(6, "5I", interface, *fields, rest=each) for interface in (0, 1)]
    return b"".join([*blocks, block(5, "III", 0, 0, 0)])


def decode(key, content):
    (path := key.with_name("capture")).write_bytes(content)
    words = ["decode", str(path), "--key-file", str(key), "--json"]
    return CliRunner().invoke(fanetd, words, catch_exceptions=False)


@pytest.mark.parametrize(
    "write",
    [
        *(partial(pcap, link=link) for link in LINK_HEADERS),
        partial(pcap, order=">"),
        partial(pcap, magic=0xA1B23C4D, fraction=250_000_000),
        pcapng,
        partial(pcapng, order=">", resolution=9, ticks=100_250_000_000),
        partial(pcapng, resolution=128 + 2, ticks=401),
    ],
)
def test_each_kind_of_capture_gives_the_same_frame(key, write):
    (frame,) = json.loads(decode(key, write([packet(key, {PROBE: b"1"})])).stdout)
    assert (frame["time"], frame["kind"], frame["uptime_s"]) == (100.25, "probe", 1.5)
    assert (frame["from"], frame["to"]) == ("10.77.0.1", "10.77.0.2")


def test_bad_frames_are_listed_with_their_reason(key):
    good = packet(key, {PROBE: b"1"})
    packets = [good[:-1], good[:-1] + bytes([good[-1] ^ 1]), packet(key, {REPORTS: b"x"}), good[:9]]
    reasons = [frame["reason"] for frame in json.loads(decode(key, pcap(packets)).stdout)]
    assert reasons == ["cut_by_capture", "bad_seal", "malformed"]


def test_a_capture_cut_anywhere_gives_its_whole_packets(key):
    whole = pcap([packet(key, {PROBE: b"1"})] * 2)
    for length in range(24, len(whole)):
        frames = json.loads(decode(key, whole[:length]).stdout)
        assert len(frames) == (length - 24) * 2 // (len(whole) - 24)


def test_a_pcapng_file_cut_or_damaged_anywhere_gives_at_most_its_packets(key):
    whole = pcapng([packet(key, {PROBE: b"1"})], resolution=6)
    for at in range(4, len(whole)):
        for content in (whole[:at], whole[:at] + b"\xff" + whole[at + 1 :]):
            with suppress(UserError):
                found = list(read_datagrams(io.BytesIO(content), DEFAULT_PORT))
                assert len(found) <= 1 and all(each.time <= 1 << 32 for each in found)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "neither a packet capture nor a flight record"),
        (gzip.compress(pcap([]), mtime=0), "compressed"),
        (pcap([b"radiotap"], link=127), "monitor mode"),
        (b"fanetd flight record\n\x01", "nothing could be replayed"),
    ],
)
def test_other_files_are_refused_with_the_reason(key, content, reason):
    result = decode(key, content)
    assert result.exit_code == 1
    assert reason in result.stderr
