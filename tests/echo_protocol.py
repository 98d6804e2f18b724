"""A protocol that routes nothing, with a controller that answers every report."""

import json

from fanetd.core.controllers.base import Controller
from fanetd.core.protocols.base import Protocol
from fanetd.core.wire.sections import BadFrame

TOPIC = 200


class Counting(Controller):
    name, topic = "counting", TOPIC

    def __init__(self, setup, now):
        super().__init__(setup, now)
        self.reports = 0
        self.deadline = now + 1

    def on_report(self, origin, payload, now):
        if not payload:
            raise BadFrame("malformed")
        self.reports += 1
        self.order(payload, to=origin)

    def on_timer(self, now):
        self.order(b"all")
        self.deadline = now + 1

    def save(self):
        return json.dumps({"version": 1, "reports": self.reports}).encode()

    def restore(self, saved):
        self.reports = json.loads(saved)["reports"]

    def describe(self, now):
        return {"reports": self.reports}


class Echo(Protocol):
    name, policies, controller = "echo", {}, Counting

    def __init__(self, node):
        super().__init__(node)
        self.orders = []
        node.tree.join(TOPIC, self.on_order)

    def on_order(self, payload, now):
        self.orders.append(payload)

    def hello(self, room, now):
        return b""

    def on_hello(self, link, payload, now):
        pass


class Chatty(Echo):
    """Reports 5,000 bytes with every fourth hello."""

    def hello(self, room, now):
        if self.node.hellos_sent % 4 == 0:
            self.node.tree.report(TOPIC, self.node.address.to_bytes(4) * 1250, now)
        return b""

    def describe(self, now):
        own = self.node.address.to_bytes(4) * 1250
        return {"Echoes": str(self.orders.count(own)), "Floods": str(self.orders.count(b"all"))}
