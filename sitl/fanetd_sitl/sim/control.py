"""Stands in for `fanetd ground`: runs the controllers beside the first ground node."""

from math import inf

from fanetd.core.controllers.base import Controller
from fanetd.core.controllers.desk import Desk
from fanetd.core.outputs import Report
from fanetd.ground.desks import make_desk
from fanetd.plugins import load_stack
from fanetd_sitl.routers import Router
from fanetd_sitl.sim.hosts import Host
from fanetd_sitl.trial import Trial
from fanetd_sitl.world.seeds import scalar_stream


class GroundControl:
    def __init__(self, trial: Trial, router: Router, host: Host) -> None:
        self._trial, self._router, self._host = trial, router, host
        self._rng = scalar_stream(trial.seed, "controllers")
        self._wake_at = inf
        self.saved: dict[str, bytes] = {}
        """By controller, what it had learned when it was last stopped."""
        host.on_report = self._on_report
        self.start(0.0)

    def __getitem__(self, name: str) -> Controller:
        return self.desk.by_name[name]

    def start(self, now: float) -> None:
        """New controllers, which know only what is in `saved`."""
        router, settings = self._router, self._trial.scenario.routing
        stack = load_stack(router.protocol, router.policy)
        self.desk = make_desk(stack, settings, router.model, self._rng, now)
        for name, saved in self.saved.items():
            self[name].restore(saved)
        self._act(now)

    def stop(self) -> None:
        """The ground node goes on routing."""
        for name, controller in self.desk.by_name.items():
            if saved := controller.save():
                self.saved[name] = saved
        self.desk, self._wake_at = Desk([]), inf

    def _on_report(self, report: Report, now: float) -> None:
        # Through the agenda, since the host is still carrying out its core's outputs.
        self._trial.agenda.at(now, self._hear, report)

    def _hear(self, report: Report, now: float) -> None:
        self.desk.on_report(report, now)
        self._act(now)

    def _act(self, now: float) -> None:
        for order in self.desk.take_orders():
            if self._host.is_running:
                self._host.node.on_order(order.topic, order.to, order.payload, now)
                self._host.act(now)
        if (deadline := max(now, self.desk.next_deadline())) < self._wake_at:
            self._wake_at = deadline
            self._trial.agenda.at(deadline, self._wake, None)

    def _wake(self, _: None, now: float) -> None:
        if now == self._wake_at:
            self._wake_at = inf
            self.desk.on_timer(now)
            self._act(now)
