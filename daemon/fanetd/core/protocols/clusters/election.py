"""Who leads, and whom each other node joins.

A round needs no shared clock: a node that hears a neighbour's merit opens a round of its own, so
one spreads through the swarm as a wave. Until a node settles, it keeps its old leader and routes.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING

from fanetd.core.links.link import Link
from fanetd.core.protocols.clusters.messages import ACCEPT, CONNECT, MERIT, SETTLED
from fanetd.core.protocols.clusters.neighbours import Neighbour

if TYPE_CHECKING:
    from fanetd.core.protocols.clusters.protocol import Clustered

DISCOVERY_S = 1.0
MERIT_DELAY_S = (0.03, 0.2)
WAIT_FOR_MERITS_S = WAIT_FOR_LEADERS_S = 0.5
LONGEST_BACKOFF_S = 0.2
LEAST_ROUND_S = 1.4
ROUND_LIFE_S = 3.0
LEAST_LINK_TIME_S = 2.0
CONNECT_TRIES, CONNECT_WAIT_S = 3, 0.2


class Election:
    def __init__(self, protocol: Clustered) -> None:
        self.leader: int | None = None
        self.merit = 0.0
        self.is_open = False
        self.opened_at = -inf
        self.deadline = inf
        self._protocol, self._node = protocol, protocol.node
        self._neighbours = protocol.neighbours
        self._step: Callable[[float], None] | None = None
        self._asking: list[int] = []  # the leaders to try, once for each try
        self._asked: set[int] = set()

    @property
    def leads(self) -> bool:
        return self.leader == self._node.address

    def begin(self, now: float) -> None:
        self._then(self._arrive, now + DISCOVERY_S)

    def call(self, now: float) -> None:
        """Open a round, unless one has only just been."""
        if now >= self.opened_at + LEAST_ROUND_S:
            self.is_open, self.opened_at = True, now
            self._asking, self._asked = [], set()
            self._then(self._tell_merit, now + self._node.rng.uniform(*MERIT_DELAY_S))

    def on_timer(self, now: float) -> None:
        step, self._step, self.deadline = self._step, None, inf
        if step:
            step(now)

    def on_connect(self, link: Link, now: float) -> None:
        if self.leads and not self.is_open and not self._asking:
            self._protocol.tell(ACCEPT, link, now)

    def on_accept(self, link: Link, now: float) -> None:
        if link.address in self._asked:
            self._settle(link.address, now)

    def maintain(self, now: float) -> None:
        """Between rounds: replace a lost leader, and merge a cluster of one into a better one."""
        if self._step or self.leader is None:
            return
        if self.leads:
            if not self._protocol.members() and (better := self._leaders(now, above=self._own())):
                self._ask(better, now)
        elif not ((leader := self._neighbours.get(self.leader)) and leader.leads):
            self.leader = None
            self._join(now)

    def _then(self, step: Callable[[float], None], at: float) -> None:
        self._step, self.deadline = step, at

    def _arrive(self, now: float) -> None:
        """A newcomer joins a cluster that it finds, and calls an election if there is none."""
        if leaders := self._leaders(now):
            self._ask(leaders, now)
        else:
            self.call(now)

    def _tell_merit(self, now: float) -> None:
        self.merit = self._protocol.merit(now)
        self._protocol.tell(MERIT, None, now)
        self._then(self._contest, now + WAIT_FOR_MERITS_S)

    def _contest(self, now: float) -> None:
        if self._is_best():
            self._settle(self._node.address, now)
        else:
            self._then(self._join, now + WAIT_FOR_LEADERS_S)

    def _is_best(self) -> bool:
        """Among the neighbours that lead or still may."""
        rivals = [
            each for each in self._neighbours.values() if each.standing.is_electing or each.leads
        ]
        return all(_rank(each) < self._own() for each in rivals)

    def _join(self, now: float) -> None:
        if leaders := self._leaders(now):
            self._ask(leaders, now)
        else:
            self._then(self._stand_in, now + self._node.rng.uniform(0, LONGEST_BACKOFF_S))

    def _stand_in(self, now: float) -> None:
        """No leader is in reach, unless one has appeared during the backoff."""
        if leaders := self._leaders(now):
            self._ask(leaders, now)
        elif not self._protocol.elects_on_demand:
            self._settle(self._node.address, now)
        elif not self.is_open and now >= self.opened_at + LEAST_ROUND_S:
            self.call(now)
        elif self._outranks_the_undecided() or now > self.opened_at + ROUND_LIFE_S:
            self._settle(self._node.address, now)
        else:
            self._then(self._join, now + LONGEST_BACKOFF_S)

    def _outranks_the_undecided(self) -> bool:
        undecided = [each for each in self._neighbours.values() if each.standing.is_electing]
        return all(_rank(each) < self._own() for each in undecided)

    def _leaders(self, now: float, above: tuple[float, int] = (-inf, 0)) -> list[int]:
        """Those that may be joined, the best first."""
        fit = [
            each
            for each in self._neighbours.values()
            if each.leads
            and not each.standing.is_electing
            and _rank(each) > above
            and self._neighbours.link_time(each, now) >= LEAST_LINK_TIME_S
        ]
        return [each.link.address for each in sorted(fit, key=_rank, reverse=True)]

    def _ask(self, leaders: list[int], now: float) -> None:
        self._asking = [leader for leader in leaders for _ in range(CONNECT_TRIES)]
        self._connect(now)

    def _connect(self, now: float) -> None:
        self._asking = [each for each in self._asking if each in self._neighbours]
        if self._asking:
            self._asked.add(leader := self._asking[0])
            self._protocol.tell(CONNECT, self._neighbours[leader].link, now)
            self._then(self._connect_again, now + CONNECT_WAIT_S)
        else:
            self._settle(self._node.address, now)

    def _connect_again(self, now: float) -> None:
        del self._asking[0]
        self._connect(now)

    def _settle(self, leader: int, now: float) -> None:
        is_news = leader != self.leader
        was_open, self.is_open, self.leader = self.is_open, False, leader
        self._step, self.deadline, self._asking, self._asked = None, inf, [], set()
        # Where the undecided wait for one another, they must also hear who has joined.
        if is_news or (was_open and (self.leads or self._protocol.elects_on_demand)):
            self._protocol.tell(SETTLED, None, now)

    def _own(self) -> tuple[float, int]:
        return self.merit, -self._node.address


def _rank(neighbour: Neighbour) -> tuple[float, int]:
    """The lowest address wins a tie."""
    return neighbour.standing.merit, -neighbour.link.address
