"""Stands in for the daemon: drives one routing core from the agenda."""

from collections.abc import Callable
from math import inf

from msgspec import structs

from fanetd.core.model import Entries
from fanetd.core.motion.tracker import Tracker
from fanetd.core.node import IP_AND_UDP_BYTES, Interface, Node
from fanetd.core.outputs import Pin, Report, Save, Send, SetRoute
from fanetd.core.wire.envelope import KEY_BYTES
from fanetd.inference.loading import load_model
from fanetd.inference.tables import read_table, table_file
from fanetd.plugins import load_stack
from fanetd_sitl.addressing import FIRST_ADDRESS, INTERFACE, MESH, link_address
from fanetd_sitl.routers import Router
from fanetd_sitl.scenarios.routing import routing_for
from fanetd_sitl.sim.disk import MemoryDisk
from fanetd_sitl.trial import Trial
from fanetd_sitl.world.medium import BROADCAST, Frame
from fanetd_sitl.world.seeds import scalar_stream

NO_ROUTE = -1


class Host:
    def __init__(
        self, trial: Trial, index: int, router: Router, tracker: Tracker, next_hops: list[int]
    ) -> None:
        """`next_hops` is this node's forwarding table, by destination."""
        self._trial = trial
        self._index = index
        self._router = router
        self._next_hops = next_hops
        self._rng = scalar_stream(trial.seed, f"node {index}")
        self._wake_at = inf
        self._tracker = tracker
        self._table: Entries = {}
        self.on_report: Callable[[Report, float], None] | None = None
        self.on_saved: Callable[[float], None] | None = None
        self.disk = MemoryDisk()
        self.on_second_radio: Callable[[Send | SetRoute | Pin, float], None] | None = None
        self.boot(0.0)

    def boot(self, now: float, resuming: bool = False) -> None:
        """Start the router, or start it again. Only if `resuming` do its routes remain."""
        scenario, index = self._trial.scenario, self._index
        stack = load_stack(self._router.protocol, self._router.policy)
        if not resuming:
            self._next_hops[:] = [NO_ROUTE] * scenario.nodes
        if stack.has_table and not self._table:
            self._table = read_table(table_file(self._router.model))
        self.node = Node(
            Interface(INTERFACE, FIRST_ADDRESS + index, MESH, link_address(index)),
            [scalar_stream(self._trial.seed, "swarm key").randbytes(KEY_BYTES)],
            stack.protocol,
            stack.policy,
            self._tracker,
            structs.replace(routing_for(scenario), ground=index >= scenario.drones),
            self._rng,
            now,
            resuming,
            load_model(stack.model_kind, self._router.model) if stack.model_kind else None,
            self._table,
        )
        self.is_running = True
        self.disk.restore(self.node, now)
        self.act(now)

    def halt(self, now: float) -> None:
        """End the router's process, once it has sent its last words. Its routes remain."""
        self.act(now)
        self.is_running, self._wake_at = False, inf

    def receive(self, frame: Frame, now: float) -> None:
        if self.is_running:
            self.node.receive(frame.payload, FIRST_ADDRESS + frame.sender, now)
            self.act(now)

    def act(self, now: float) -> None:
        """Carry out what the core wants after any input."""
        save = None
        for output in self.node.take_outputs():
            if (
                self.on_second_radio
                and isinstance(output, Send | SetRoute | Pin)
                and output.interface != INTERFACE
            ):
                self.on_second_radio(output, now)
            elif type(output) is Send:
                receiver = BROADCAST if output.to is None else output.to - FIRST_ADDRESS
                size = len(output.datagram) + IP_AND_UDP_BYTES
                is_control = not output.is_data
                frame = Frame(self._index, receiver, size, output.datagram, is_control, is_control)
                self._trial.medium.send(frame, now)
            elif type(output) is Save:
                save = output
            elif type(output) is Report and self.on_report:
                self.on_report(output, now)
            elif type(output) is SetRoute and 0 <= output.prefix - FIRST_ADDRESS < len(
                self._next_hops
            ):
                next_hop = NO_ROUTE if output.next_hop is None else output.next_hop - FIRST_ADDRESS
                self._next_hops[output.prefix - FIRST_ADDRESS] = next_hop
        if save:
            self._save(save, now)
        deadline = self.node.next_deadline()
        if deadline < self._wake_at:
            self._wake_at = deadline = max(deadline, now)
            self._trial.agenda.at(deadline, self._wake, None)

    def _save(self, save: Save, now: float) -> None:
        assert self.node.courier
        self.disk.write(save)
        self.node.courier.on_saved(now)
        self.act(now)
        if self.on_saved:
            self.on_saved(now)

    def _wake(self, _: None, now: float) -> None:
        if now == self._wake_at:
            self._wake_at = inf
            if self.node.next_deadline() <= now:
                self.node.on_timer(now)
            self.act(now)
