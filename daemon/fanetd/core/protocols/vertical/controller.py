"""Runs the planner on the ground: reports come in, and every node gets an assignment each epoch."""

from ipaddress import IPv4Address
from typing import Any

import numpy as np
from msgspec import structs

from fanetd.core.controllers.base import Controller, Setup
from fanetd.core.protocols.vertical.choosers import Chooser, Shortest
from fanetd.core.protocols.vertical.messages import (
    EPOCHS,
    NONE,
    TOPIC,
    Assignment,
    Report,
    unpack_report,
)
from fanetd.core.protocols.vertical.planner import NO_HOP, Duty, Layout, Planner, next_hops
from fanetd.core.protocols.vertical.policies import VerticalPolicy
from fanetd.core.protocols.vertical.reports import survey_from
from fanetd.core.protocols.vertical.settings import PLANES
from fanetd.core.protocols.vertical.survey import EPOCH_S, Survey
from fanetd.core.wire.addresses import MAX_NODES
from fanetd.core.wire.sections import BadFrame

REPORT_LIFE_S = 2.25 * EPOCH_S  # one may be lost


class VerticalController(Controller):
    name, topic = "vertical", TOPIC

    def __init__(self, setup: Setup, now: float) -> None:
        super().__init__(setup, now)
        assert issubclass(setup.policy, VerticalPolicy)
        self.deadline = now + EPOCH_S
        self._chooser = setup.policy.chooser
        self._planner = Planner()
        self._reports: dict[int, Report] = {}
        self._epoch = self.rng.randrange(EPOCHS)
        self._assignments: dict[int, Assignment] = {}
        self._layout: Layout | None = None
        self._central_fault: str | None = None

    def on_report(self, origin: int, payload: bytes, now: float) -> None:
        if origin not in self._reports and len(self._reports) >= MAX_NODES:
            raise BadFrame("too_many_nodes")
        self._reports[origin] = report = unpack_report(payload, now)
        # Nodes that follow different plans can form a loop, so a lost assignment is sent again.
        if (missed := self._assignments.get(origin)) and report.epoch != missed.epoch:
            age = max(0.0, now - (self.deadline - EPOCH_S))
            self.order(structs.replace(missed, age=age).pack(), to=origin)

    def on_timer(self, now: float) -> None:
        self.deadline = now + EPOCH_S
        self._reports = {a: r for a, r in self._reports.items() if now - r.time < REPORT_LIFE_S}
        self._layout = self._central_fault = None
        self._assignments = {}
        if not self._reports:
            return
        survey = survey_from(self._reports, now)
        try:
            layout, tables = self._plan(survey, self._chooser, central=True)
        except Exception as error:  # the chooser may be the user's own
            self._central_fault = f"{type(error).__name__}: {error}"
            layout, tables = self._plan(survey, Shortest, central=False)
        self._layout, self._epoch = layout, (self._epoch + 1) % EPOCHS
        roster = tuple(survey.ids.tolist())
        for address, duty, head, table in zip(
            roster, layout.duties, layout.heads, tables, strict=True
        ):
            assignment = Assignment(self._epoch, 0.0, Duty(duty), roster[head], roster, table)
            self._assignments[address] = assignment
            self.order(assignment.pack(), to=address)

    def _plan(
        self, survey: Survey, choosing: type[Chooser], central: bool
    ) -> tuple[Layout, list[bytes]]:
        layout = self._planner.lay_out(survey, central)
        chooser, nodes = choosing(layout.graph, self.model, self.rng), np.arange(len(survey.ids))
        # A node at a time, which keeps the model's batches small.
        rows = [next_hops(chooser, np.full_like(nodes, at), nodes)[0] for at in nodes]
        return layout, [np.where(r == NO_HOP, NONE, r).astype(np.uint8).tobytes() for r in rows]

    def describe(self, now: float) -> dict[str, Any]:
        nodes = {}
        if layout := self._layout:
            survey = layout.graph.survey
            names = [str(IPv4Address(address)) for address in survey.ids.tolist()]
            nodes = {
                name: {"plane": PLANES[plane], "duty": str(Duty(duty)), "head": names[head]}
                for name, plane, duty, head in zip(
                    names, survey.plane, layout.duties, layout.heads, strict=True
                )
            }
        return {"epoch": self._epoch, "central_fault": self._central_fault, "nodes": nodes}
