import json
import struct
from random import Random

import pytest
from click.testing import CliRunner

from fanetd.cli import fanetd
from fanetd.config import DEFAULT_PORT
from fanetd.core.wire.gate import Gate
from fanetd.core.wire.sections import PROBE, REPORTS
from fanetd.keys import read_keys, write_key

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


def decode(key, content):
    (path := key.with_name("capture")).write_bytes(content)
    words = ["decode", str(path), "--key-file", str(key), "--json"]
    return CliRunner().invoke(fanetd, words, catch_exceptions=False)


@pytest.mark.parametrize(
    "variant",
    [{"link": link} for link in LINK_HEADERS]
    + [{"order": ">"}, {"magic": 0xA1B23C4D, "fraction": 250_000_000}],
)
def test_each_kind_of_capture_gives_the_same_frame(key, variant):
    (frame,) = json.loads(decode(key, pcap([packet(key, {PROBE: b"1"})], **variant)).stdout)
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


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "neither a pcap file nor a flight record"),
        (b"\x0a\x0d\x0d\x0a" + bytes(40), "pcapng"),
        (pcap([], link=127), "monitor mode"),
        (b"fanetd flight record\n\x01", "nothing could be replayed"),
    ],
)
def test_other_files_are_refused_with_the_reason(key, content, reason):
    result = decode(key, content)
    assert result.exit_code == 1
    assert reason in result.stderr
