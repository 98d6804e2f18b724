"""Real routing cores for tests: wired together by hand, or standing still in the simulator."""

from random import Random

from fanetd.core.motion.tracker import Tracker
from fanetd.core.node import Interface, Node
from fanetd.core.outputs import Send
from fanetd.core.policies.formula import Formula
from fanetd.core.protocols.predictive.protocol import Predictive
from fanetd.core.settings import Routing
from fanetd_sitl.addressing import FIRST_ADDRESS, MESH, link_address
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.simulation import Simulation

KEY, OTHER_KEY = bytes(range(32)), bytes(32)


def address(index):
    return FIRST_ADDRESS + index


def make_node(
    index,
    now=0.0,
    keys=(KEY,),
    boot=0,
    radio=None,
    protocol=Predictive,
    policy=Formula,
    model=None,
    **routing,
):
    interface = Interface("mesh0", address(index), MESH, link_address(radio or index))
    rng = Random(f"{index} {boot} {radio}")
    return Node(
        interface,
        list(keys),
        protocol,
        policy,
        Tracker(),
        Routing(**routing),
        rng,
        now,
        model=model,
    )


class Wires:
    """Delivers every frame at once, between the nodes that `hears` joins."""

    def __init__(self, *nodes, hears=lambda a, b: True):
        self.nodes = list(nodes)
        self.hears = hears
        self.now = 0.0
        self.frames = []
        self.changes = []

    def run(self, seconds):
        end = self.now + seconds
        for _ in range(1_000_000):
            node = min(self.nodes, key=Node.next_deadline)
            if node.next_deadline() > end:
                self.now = end
                return self
            self.now = max(self.now, node.next_deadline())
            node.on_timer(self.now)
            self.flush(node)
        raise AssertionError("the nodes never fall quiet")

    def flush(self, sender):
        for output in sender.take_outputs():
            if not isinstance(output, Send):
                self.changes.append((sender.address, output))
                continue
            self.frames.append((sender.address, output))
            for node in self.nodes:
                joined = self.hears(sender.address - FIRST_ADDRESS, node.address - FIRST_ADDRESS)
                if node is not sender and joined and output.to in (None, node.address):
                    node.receive(output.datagram, sender.address, self.now)
                    self.flush(node)

    def sent_by(self, index):
        return [send.datagram for sender, send in self.frames if sender == address(index)]


def in_a_line(a, b):
    return abs(a - b) == 1


def hovering(places, flows, seed=1, **changes):
    positions = [[x, y, 50] for x, y in places]
    changes = {"seconds": 90, "warm_up_s": 20, "traffic": {"flows": flows}} | changes
    motion = {"kind": "fixed", "positions": positions}
    return Simulation(load_scenario("rural", motion=motion, **changes), seed=seed)
