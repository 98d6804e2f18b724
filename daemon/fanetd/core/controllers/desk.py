"""The controllers that share one tree. The simulator and the ground station drive them alike."""

from collections import Counter
from math import inf

from fanetd.core.controllers.base import Controller, Order
from fanetd.core.outputs import Report
from fanetd.core.wire.sections import BadFrame


class Desk:
    def __init__(self, controllers: list[Controller]) -> None:
        self.by_name = {each.name: each for each in controllers}
        self.refused: Counter[str] = Counter()
        self._by_topic = {each.topic: each for each in controllers}

    def on_report(self, report: Report, now: float) -> None:
        try:
            if report.topic not in self._by_topic:
                raise BadFrame("no_controller")
            self._by_topic[report.topic].on_report(report.origin, report.payload, now)
        except BadFrame as refusal:
            self.refused[refusal.args[0]] += 1

    def on_timer(self, now: float) -> None:
        for controller in self.by_name.values():
            if now >= controller.deadline:
                controller.deadline = inf
                controller.on_timer(now)

    def next_deadline(self) -> float:
        return min([each.deadline for each in self.by_name.values()], default=inf)

    def take_orders(self) -> list[Order]:
        orders = []
        for controller in self.by_name.values():
            orders += controller.outbox
            controller.outbox.clear()
        return orders
