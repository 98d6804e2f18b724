"""The medium against measurements made with ns-3.37 (tests/data/ns3)."""

import csv
from collections import Counter
from math import cos, pi, sin
from pathlib import Path

import numpy as np
import pytest

from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.world.agenda import Agenda
from fanetd_sitl.world.channel import Channel, link_delivery
from fanetd_sitl.world.medium import BROADCAST, Frame, Medium, airtime

NS3 = Path(__file__).parents[2] / "data" / "ns3"
PACKET = 1028  # 1000 bytes of UDP payload


def table(name):
    return list(csv.DictReader((NS3 / name).read_text().splitlines()))


class Bench:
    """Nodes that stand still and forward along fixed routes."""

    def __init__(self, places, next_hops=None, **radio):
        positions = [[x, y, 100] for x, y in places]
        self.scenario = load_scenario(
            "rural", motion={"kind": "fixed", "positions": positions}, radio=radio
        )
        self.agenda = Agenda()
        self.next_hops = next_hops or {}
        self.arrivals = []
        self.fates = Counter()
        self.medium = Medium(self.scenario, 1, self.agenda, self.deliver, self.finish)
        still = np.array([positions], float)
        self.power = Channel(self.scenario, 1).power(0, still, still * 0)
        self.medium.set_power(self.power[0])

    def deliver(self, receiver, frame, now):
        if receiver in self.next_hops:
            self.medium.send(Frame(receiver, self.next_hops[receiver], PACKET, None, False), now)
        else:
            self.arrivals.append((now, frame))

    def finish(self, frame, fate, now):
        self.fates[fate] += 1

    def offer(self, sender, receiver, times, size=PACKET, urgent=False):
        for time in times:
            self.agenda.at(
                time, self.medium.send, Frame(sender, receiver, size, None, False, urgent)
            )

    def run(self, until=1e9):
        self.agenda.run_until(until)
        return len(self.arrivals)


def test_frames_take_as_long_as_in_ns3():
    assert [round(1e6 * airtime(*frame)) for frame in [(1064, 12), (1064, 6), (14, 12)]] == [
        738,
        1450,
        38,
    ]


@pytest.mark.parametrize(
    "row",
    [row for row in table("mac_saturation.csv") if row["interference_floor_dbm"] == "-101"],
    ids=lambda row: f"{row['scenario']}-{row['n']}",
)
def test_saturated_goodput_is_within_15_percent_of_ns3(row):
    n, spacing = int(row["n"]), float(row["distance_m"])
    if row["scenario"] == "chain":
        places, flows = [(hop * spacing, 0) for hop in range(n + 1)], [(0, 1)]
        bench = Bench(places, {hop: hop + 1 for hop in range(1, n)}, queue_life_s=1000)
    else:
        ring = [(spacing * cos(2 * pi * k / n), spacing * sin(2 * pi * k / n)) for k in range(n)]
        bench, flows = Bench([(0, 0), *ring], queue_life_s=1000), [(k + 1, 0) for k in range(n)]
    for sender, receiver in flows:
        bench.offer(sender, receiver, np.arange(0, 8, 8000 / 12e6) + sender * 1e-4)
    before = bench.run(3)
    goodput = (bench.run(8) - before) * 8000 / 5e6
    print(row["scenario"], n, goodput, row["goodput_mbps"])
    assert goodput == pytest.approx(float(row["goodput_mbps"]), rel=0.15)


@pytest.mark.parametrize("row", table("fading_delivery.csv"), ids=lambda row: row["distance_m"])
def test_delivery_under_fading_is_within_5_points_of_ns3(row):
    packets = 3000
    benches = [Bench([(0, 0), (float(row["distance_m"]), 0)], nakagami_m=2) for _ in range(2)]
    for bench, receiver, column in zip(
        benches, (BROADCAST, 1), ("broadcast", "unicast"), strict=True
    ):
        bench.offer(0, receiver, np.arange(packets) * 0.05)
        assert bench.run() / packets == pytest.approx(float(row[f"{column}_delivery"]), abs=0.05)
    attempts = bench.medium.data_transmissions / packets
    assert attempts == pytest.approx(float(row["unicast_attempts_per_packet"]), rel=0.1)
    predicted = link_delivery(bench.scenario.radio, bench.power, PACKET)[0, 0, 1]
    assert predicted == pytest.approx(len(bench.arrivals) / packets, abs=0.03)


@pytest.mark.parametrize(("distance", "arrivals"), [(229, 1), (231, 0)])
def test_range_without_fading_is_230_metres(distance, arrivals):
    bench = Bench([(0, 0), (distance, 0)])
    bench.offer(0, 1, [0])
    assert bench.run() == arrivals
    assert bench.medium.data_transmissions == (1 if arrivals else 7)


def test_a_unicast_penalty_spares_broadcasts_and_a_size_penalty_spares_small_frames():
    grey = Bench([(0, 0), (200, 0)], unicast_penalty_db=6)
    grey.offer(0, 1, [0])
    grey.offer(0, BROADCAST, [1])
    choked = Bench([(0, 0), (200, 0)], large_frame_penalty_db=6)
    choked.offer(0, 1, [0])
    choked.offer(0, 1, [1], size=200)
    assert grey.run() == choked.run() == 1
    assert (grey.arrivals[0][1].receiver, choked.arrivals[0][1].size) == (BROADCAST, 200)


def test_a_full_queue_drops_and_urgent_frames_go_first():
    bench = Bench([(0, 0), (100, 0)], queue_packets=5)
    bench.offer(0, 1, [0] * 10)
    bench.offer(0, 1, [0], urgent=True)
    bench.run()
    assert bench.fates == {"acknowledged": 7, "queue": 4}
    assert [frame.is_urgent for _, frame in bench.arrivals].index(True) == 1


def test_hidden_senders_collide_and_senders_in_range_take_turns():
    for spacing, arrivals in ((200, 0), (100, 4)):
        bench = Bench([(-spacing, 0), (0, 0), (spacing, 0)])
        bench.offer(0, BROADCAST, [0])
        bench.offer(2, BROADCAST, [0.0005])
        assert bench.run() == arrivals
