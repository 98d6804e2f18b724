"""Real cores in virtual time, one of them with a recorder."""

import os
import pickle
from importlib import metadata
from ipaddress import IPv4Network
from random import Random

import numpy as np
import pytest

from fanetd.core.motion.geodesy import to_ecef
from fanetd.core.motion.state import Fix
from fanetd.core.motion.tracker import Tracker
from fanetd.core.node import Interface, Node
from fanetd.core.outputs import Send
from fanetd.core.policies import formula
from fanetd.core.protocols.predictive.protocol import Predictive
from fanetd.core.settings import Routing
from fanetd.core.status import describe_node, explain_route
from fanetd.errors import UserError
from fanetd.host.inputs import Heard, TimerFired, apply_input
from fanetd.recorder import disk, snapshot
from fanetd.recorder.playback import Playback
from fanetd.recorder.recorder import Recorder
from fanetd.recorder.segment import MAGIC, segments_in

KEY, NEXT_KEY = bytes(range(32)), bytes(range(1, 33))
MESH = IPv4Network("10.77.0.0/24")


class Flight:
    """Five nodes that circle in and out of range. The first is recorded."""

    def __init__(self, folder, megabytes=8):
        self.now, self.folder = 0.0, folder / "flight"
        self.trackers = [Tracker() for _ in range(5)]
        self.recorder = Recorder(folder, megabytes, self.trackers[0])
        self.recorder.set_keys([KEY])
        self.nodes = [self._node(index) for index in range(5)]
        self._air = Random(9)

    def _node(self, index):
        interface = Interface("mesh0", int(MESH[index + 1]), MESH, bytes([2, 0, 0, 0, 0, index]))
        tracker = self.trackers[index] if index else self.recorder.tracker
        parts = Predictive, formula.Formula, tracker, Routing()
        return Node(interface, [KEY], *parts, Random(index), 0.0)

    def _place(self, index):
        turn = self.now * 0.03 * (index + 1) + index
        return np.array(to_ecef(47, 8, 500)) + 150 * np.array([np.cos(turn), np.sin(turn), 0])

    def fly(self, seconds):
        until = self.now + seconds
        while self.now < until:
            index = min(range(5), key=lambda each: self.nodes[each].next_deadline())
            self.now = max(self.now, self.nodes[index].next_deadline())
            place = tuple(self._place(index).tolist())
            self.trackers[index].observe(Fix(self.now, place, (0.0, 0.0, 0.0)))
            self.give(index, TimerFired(self.now))

    def give(self, index, event):
        apply = apply_input if index else self.recorder.apply_input
        for output in apply(self.nodes[index], event):
            for other, node in enumerate(self.nodes):
                if (
                    isinstance(output, Send)
                    and other != index
                    and output.to in (None, node.address)
                ):
                    distance = np.linalg.norm(self._place(index) - self._place(other))
                    if distance < self._air.uniform(180, 240):
                        self.give(
                            other, Heard(self.now, output.datagram, self.nodes[index].address)
                        )

    def land(self):
        self.recorder.close()
        return segments_in(self.folder)


@pytest.fixture(scope="module", autouse=True)
def patient_disk():
    """Virtual time outruns any disk."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk, "MOST_WAITING", 10_000)
        patch.setattr(disk, "CLOSE_WAIT_S", 60)
        yield


@pytest.fixture(scope="module")
def record(patient_disk, tmp_path_factory):
    (flight := Flight(tmp_path_factory.mktemp("state"))).fly(20)
    (only,) = flight.land()
    return only.read_bytes()


@pytest.fixture
def segment(record, tmp_path):
    (path := tmp_path / "copy.flight").write_bytes(record)
    return path


def play(path, keys=(KEY,)):
    playback = Playback(path, list(keys))
    return playback, list(playback.route_changes())


def test_a_long_flight_stays_bounded_and_each_segment_replays_alone(tmp_path):
    flight = Flight(tmp_path, megabytes=0.2)
    for _ in range(150):
        flight.fly(1)
        # Looking must not change a decision.
        describe_node(flight.nodes[0], flight.now)
        explain_route(flight.nodes[0], flight.nodes[3].address, flight.now)
    segments = flight.land()

    assert int(segments[0].stem) > 1
    assert 150_000 < sum(path.stat().st_size for path in segments) <= 200_000
    played = [play(path) for path in segments]
    assert [(each.differences, each.problem) for each, _ in played] == [(0, None)] * len(segments)
    assert sum(len(changes) for _, changes in played) > 10
    ended = describe_node(played[-1][0].node, flight.now)
    assert ended == describe_node(flight.nodes[0], flight.now)


def test_a_core_that_decides_otherwise_is_noticed_and_the_record_still_read(segment, monkeypatch):
    _, recorded = play(segment)
    monkeypatch.setattr(formula.Formula, "score", lambda _, candidates: -candidates.path_cost)
    playback, changes = play(segment)
    assert playback.differences
    assert [each["next_hop"] for each in changes] == [each["next_hop"] for each in recorded]


def test_a_record_of_another_release_names_it(segment, monkeypatch):
    assert "flown by" not in play(segment)[0].summary()
    flown = metadata.version("fanetd")
    monkeypatch.setattr(metadata, "version", lambda _: "99.0")
    assert play(segment)[0].summary().endswith(f"flown by fanetd {flown}")


def test_the_input_that_crashed_the_core_is_in_the_record(tmp_path, monkeypatch):
    def crash_late(node, now):
        node.on_time = 1 / (now < 100)

    (flight := Flight(tmp_path)).fly(3)
    monkeypatch.setattr(Node, "on_timer", crash_late)
    with pytest.raises(ZeroDivisionError):
        flight.give(0, TimerFired(100.0))
    assert "ZeroDivisionError" in play(flight.land()[0])[0].problem


def test_junk_does_not_push_the_flight_out(tmp_path):
    (flight := Flight(tmp_path)).fly(3)
    for _ in range(5000):
        flight.give(0, Heard(flight.now, os.urandom(100), flight.nodes[1].address))
    flight.fly(3)
    playback, _ = play(flight.land()[0])
    assert (playback.inputs < 1000, playback.differences) == (True, 0)


def test_another_key_opens_nothing_and_a_snapshot_holds_no_key(tmp_path, segment):
    assert play(segment, [NEXT_KEY])[0].problem == "none of the keys opens it"
    node = Flight(tmp_path).nodes[1]
    node.set_keys([KEY, NEXT_KEY])
    frozen = snapshot.freeze(node, [KEY, NEXT_KEY])
    assert KEY not in frozen and NEXT_KEY not in frozen


def test_a_cut_or_damaged_segment_is_read_up_to_the_fault(segment):
    whole, inputs = segment.read_bytes(), play(segment)[0].inputs
    for length in [*range(60), *range(60, len(whole), len(whole) // 7)]:
        segment.write_bytes(whole[:length])
        playback, _ = play(segment)
        assert (playback.inputs < inputs, playback.differences) == (True, 0)

    segment.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    playback, _ = play(segment)
    assert 0 < playback.inputs < inputs and "is damaged" in playback.problem

    segment.write_bytes(MAGIC + b"\x02" + whole[len(MAGIC) + 1 :])
    with pytest.raises(UserError, match="format 2"):
        play(segment)


@pytest.mark.parametrize(
    "foreign",
    [
        b"cos\ngetcwd\n)R.",
        b"cfanetd.core.node\nzlib\n.",
        b"cfanetd.core.node\nRandom\n.",
        b"\x80\x04cfanetd.core.node\nNode.receive\n.",
        b"cbuiltins\ngetattr\n(cfanetd.core.node\nNode\nV__init__\ntR.",
        b"cnumpy\nndarray\n.",
    ],
)
def test_a_snapshot_can_name_only_the_cores_classes(foreign):
    with pytest.raises(pickle.UnpicklingError, match="is not a"):
        snapshot.thaw(foreign, Tracker(), [KEY], ())


def test_a_core_that_cannot_be_saved_routes_on(tmp_path):
    flight = Flight(tmp_path)
    flight.nodes[0].policy.session = lambda: None
    flight.fly(5)
    assert flight.nodes[0].routes
    assert "cannot be saved" in flight.recorder.warnings()[0]
    assert flight.land() == []
