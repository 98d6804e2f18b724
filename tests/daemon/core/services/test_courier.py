"""Real cores: wired by hand with disks that the test works, or flying in the simulator."""

import pickle
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cores import KEY, Wires, address, in_a_line, make_node
from fanetd.core.outputs import Save, Send
from fanetd.core.services.courier import ledger
from fanetd.core.services.courier.settings import LARGEST_PAYLOAD, CourierSettings
from fanetd.core.status import describe_node
from fanetd.core.wire.sections import COURIER, unpack_sections
from fanetd.errors import UserError
from fanetd.recorder.snapshot import freeze, thaw
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.disk import MemoryDisk
from fanetd_sitl.sim.simulation import Simulation
from mutation import MUTATIONS, mutate

DRONE, RELAY, DEPOT = range(3)


class Line(Wires):
    """A drone, a relay and the depot. The disks of the nodes in `stuck` finish no write."""

    def __init__(self, **settings):
        courier = CourierSettings(**settings)
        nodes = [make_node(index, courier=courier, ground=index == DEPOT) for index in range(3)]
        super().__init__(*nodes, hears=in_a_line)
        self.stuck, self.disks = set(), {node.address: MemoryDisk() for node in nodes}
        for node in nodes:
            self.disks[node.address].restore(node, 0.0)
        self.run(6)

    def flush(self, sender):
        super().flush(sender)
        for change in [each for each in self.changes if isinstance(each[1], Save)]:
            if change[0] == sender.address and change[0] not in self.stuck:
                self.changes.remove(change)
                self.disks[sender.address].write(change[1])
                sender.courier.on_saved(self.now)
                return self.flush(sender)

    def post(self, payload, index=DRONE):
        accepted = self.nodes[index].courier.post(payload, self.now)
        self.flush(self.nodes[index])
        return accepted

    def collect(self):
        courier = self.nodes[DEPOT].courier
        parcels = list(courier.deliverable(self.now))
        courier.on_collected([each.name for each in parcels], self.now)
        self.flush(self.nodes[DEPOT])
        return [each.payload for each in parcels]

    def on_disks(self):
        return [len(disk.parcels) for disk in self.disks.values()]

    def status(self, index):
        return describe_node(self.nodes[index], self.now)


def test_parcels_of_every_size_cross_two_hops_and_leave_nothing_behind():
    line, payloads = Line(), [b"", b"\n\0", bytes(LARGEST_PAYLOAD)] * 20
    assert all(line.post(each) for each in payloads)
    assert not line.post(bytes(LARGEST_PAYLOAD + 1))
    assert line.run(2).on_disks() == [0, 0, 60]
    assert {each.hops for each in line.nodes[DEPOT].courier.store.held.values()} == {2}
    assert line.collect() == payloads
    assert line.on_disks() == [0, 0, 0]


def test_a_flight_record_can_begin_with_parcels_in_the_store():
    line = Line()
    line.post(b"reading")
    depot = line.run(1).nodes[DEPOT]
    thawed = thaw(freeze(depot, [KEY]), depot.tracker, [KEY], ())
    assert [each.payload for each in thawed.courier.deliverable(line.now)] == [b"reading"]


def test_a_parcel_is_not_let_go_until_it_is_on_the_next_disk():
    line = Line()
    line.stuck.add(address(RELAY))
    line.post(b"reading")
    assert line.run(5).on_disks() == [1, 0, 0]
    assert line.nodes[RELAY].courier.refusal(b"its own", line.now) == "no disk"
    assert "waiting for its disk" in str(line.status(RELAY)["warnings"])
    line.stuck.clear()
    assert line.run(3).collect() == [b"reading"]
    assert line.on_disks() == [0, 0, 0]


def test_a_copy_made_by_a_lost_receipt_is_not_delivered():
    line = Line()
    line.hears = lambda a, b: in_a_line(a, b) and a != DEPOT
    line.post(b"reading")
    assert line.run(0.1).collect() == [b"reading"]
    assert line.on_disks() == [0, 1, 0]
    line.hears = in_a_line
    assert line.run(5).collect() == []
    assert line.on_disks() == [0, 0, 0]
    assert line.status(DEPOT)["courier"]["counts"]["copies"] == 1


def test_a_depot_that_nobody_empties_pushes_back_to_the_sender_and_loses_nothing():
    line, accepted = Line(store_mb=0.01), []
    while line.post(payload := bytes([len(accepted)]) * 744):
        accepted.append(payload)
        line.run(1)
    assert line.on_disks()[DRONE] == 10 and len(accepted) > 20
    assert line.nodes[DRONE].courier.refusal(payload, line.now) == "full"
    assert "store is full" in str(line.status(DRONE)["warnings"])
    assert line.post(payload, RELAY), "a relay keeps room for its own"
    delivered = [each for _ in range(12) for each in line.run(1).collect()]
    assert sorted(delivered) == [*accepted, payload]


def test_lifetime_runs_on_across_hops_and_then_frees_the_store():
    line = Line(lifetime_s=10)
    line.hears = lambda a, b: False
    line.post(b"stale")
    line.run(4).hears = in_a_line
    assert line.run(5.5).on_disks() == [0, 0, 1]
    assert line.run(0.6).collect() == []
    assert line.run(2).on_disks() == [0, 0, 0]
    assert line.status(DEPOT)["courier"]["counts"]["expired"] == 1


@pytest.mark.parametrize("protocol", ["predictive", "q-proposed"])
def test_each_parcel_arrives_once_through_fading_and_crashes(protocol):
    scenario = load_scenario(
        "q-proposed",
        drones=6,
        seconds=100,
        warm_up_s=0,
        area_m=[600, 600, 20],
        ground=[[300, 300, 2]],
        motion={"speed": 30},
        radio={"nakagami_m": 1, "attempts": 1},
        traffic={"packets_per_s": 3},
    )
    sim, rng, names = Simulation(scenario, protocol=protocol), Random(1), Counter()
    depot = sim.hosts[-1]
    collect, copies = depot.on_saved, 0

    def count_and_collect(now):
        names.update(each.name for each in depot.node.courier.deliverable(now))
        collect(now)

    depot.on_saved = count_and_collect
    for now in range(2, 50, 2):
        sim.run_until(now)
        host = rng.choice(sim.hosts)
        copies += host.node.courier.counts["copies"]
        host.boot(now)
    result = sim.run()
    assert copies > 10
    assert set(names.values()) == {1}
    assert len(names) == result.delivered == result.generated > 500


# Drone 0 hovers out of reach. Drone 1 is nearer the depot, and leaves; 2 is further, and flies in.
CROSSING = {0: [(700, 0)] * 2, 1: [(600, 0), (600, 2700)], 2: [(850, 0), (-500, 0)]}


@pytest.mark.parametrize(("protocol", "arrives"), [("predictive", True), ("gpsr", False)])
def test_missions_pick_the_drone_that_is_flying_in(tmp_path, protocol, arrives):
    rows = [
        f"{90 * leg},{drone},{x},{y},20"
        for drone, places in CROSSING.items()
        for leg, (x, y) in enumerate(places)
    ]
    (trace := tmp_path / "flight.csv").write_text("\n".join(["time_s,node,x_m,y_m,z_m", *rows]))
    scenario = load_scenario(
        "q-proposed", drones=3, ground=[[0, 0, 2]], motion={"file": str(trace)}, seconds=480
    )
    sim = Simulation(scenario, protocol=protocol)
    sim.run_until(3.2)
    (first,) = [each for each in sim.scorer.in_flight if each.flow.source == 0]
    sim.run_until(70)
    assert (first.latency is not None) == arrives


def test_the_bound_is_what_carrying_could_deliver_and_routes_alone_fall_short():
    scenario = load_scenario("q-proposed", drones=10, seconds=100, warm_up_s=5)
    carried, routed = (Simulation(scenario, protocol=each).run() for each in ("gpsr", "oracle"))
    assert routed.pdr + 0.1 < carried.pdr <= carried.bound == routed.bound < 1
    assert carried.lost_to.keys() <= {"carried"}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"traffic": {"flows": "random"}}, "to-ground"),
        ({"traffic": {"packet_bytes": 1181}}, "at most 1180"),
        ({"routing": {"courier": {"depot": "home"}}}, "`depot` needs an IPv4 address"),
        ({"routing": {"courier": {"depot_position": [0, 0, 0]}}}, "needs `depot`"),
        ({"routing": {"courier": {"store_mb": 9}}}, "store_mb"),
        ({"routing": {"courier": {"send_port": 6739}}}, "must differ"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(changes, named):
    with pytest.raises(UserError, match=named):
        load_scenario("q-proposed", **changes)


@given(st.lists(st.integers(0, 40)))
def test_the_ledger_is_a_set_that_outlasts_a_restart(counts):
    book, names = ledger.Ledger({}), [bytes(8) + count.to_bytes(4) for count in range(42)]
    for count in counts:
        book.add(names[count])
    saved = book.take_changes()
    assert {count for count in range(42) if names[count] in ledger.Ledger(saved)} == set(counts)
    assert len(saved.get(bytes(8), [])) == 2 * len(set(counts) - {each + 1 for each in counts})


def test_the_ledger_stays_bounded():
    book = ledger.Ledger({})
    for number in range(2 * ledger.MOST_RANGES):
        book.add(number.to_bytes(8) + bytes(4))
        book.add(b"one run!" + (2 * number).to_bytes(4))
    kept = [edges for edges in book.take_changes().values() if edges]
    assert (len(kept), max(map(len, kept))) == (ledger.MOST_RUNS, 2 * ledger.MOST_RANGES)


def test_fuzzed_sections_are_refused_or_stay_within_the_store():
    line, rng = Line(store_mb=0.05, lifetime_s=5), Random(3)
    for size in (0, 1, 30, 30, 500):
        line.post(bytes(size))
    line.run(2)
    node, samples = line.nodes[RELAY], []
    for sender, send in line.frames:
        if sender != node.address and send.to in (None, node.address):
            sections = unpack_sections(node.gate.decrypt(send.datagram, sender)[-1])
            samples += [(sender, sections)] * (COURIER in sections) * (10 if send.to else 1)
    now = line.now
    for _ in range(MUTATIONS):
        now += 0.003
        sender, sections = rng.choice(samples)
        sections = sections | {COURIER: mutate(sections[COURIER], rng)}
        node.receive(line.nodes[sender - address(0)].gate.seal(sections, None, now), sender, now)
        if node.next_deadline() <= now:
            node.on_timer(now)
        for output in node.take_outputs():
            if isinstance(output, Save):
                node.courier.on_saved(now)
            elif isinstance(output, Send):
                assert len(output.datagram) <= 1472
        assert node.courier.store.used <= node.courier.capacity
    assert node.dropped["malformed"] > MUTATIONS / 10 and node.courier.counts["taken"] > 50
    assert len(pickle.dumps(node)) < 200_000
