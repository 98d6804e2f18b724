from cores import Wires, address, in_a_line, make_node
from fanetd.core.protocols.base import Protocol


class Courier(Protocol):
    """At a set time, node 1 calls to all and whispers to node 2."""

    name = "predictive"

    def __init__(self, node):
        super().__init__(node)
        self.messages = []
        if node.address == address(1):
            self.deadline = 2.5

    def hello(self, room, now):
        return b""

    def on_hello(self, link, payload, now):
        pass

    def on_timer(self, now):
        self.node.send_message(b"to all", None, now)
        self.node.send_message(b"to you", self.node.usable_links(now)[-1], now)

    def on_message(self, link, payload, now):
        self.messages.append((now, link.address, payload))


def test_a_protocol_can_set_a_timer_and_send_messages_outside_hellos():
    nodes = [make_node(index) for index in range(4)]
    for node in nodes:
        node.protocol = Courier(node)
    Wires(*nodes, hears=in_a_line).run(5)
    called, whispered = (2.5, address(1), b"to all"), (2.5, address(1), b"to you")
    assert [node.protocol.messages for node in nodes] == [[called], [], [called, whispered], []]
