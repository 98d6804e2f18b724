"""What the ring's controller knows: each node's newest report, and the links that have failed."""

from collections import Counter
from ipaddress import IPv4Address
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fanetd.core.ring.messages import AHEAD_S, MAX_MEMBERS, Member, Position, Standing
from fanetd.core.wire.addresses import MAX_NODES
from fanetd.topology.rings import Array, distances

SILENT_AFTER_S = 3.0
FORGET_AFTER_S = 60.0
BARRED_FOR_S = 60.0


class Fleet:
    def __init__(self) -> None:
        self._reports: dict[int, tuple[Standing, float]] = {}
        self._barred_until: dict[tuple[int, int], float] = {}

    def hear(self, address: int, standing: Standing, now: float) -> bool:
        """True if the node could not be planned for until now."""
        before = self.standing(address, now)
        if address in self._reports or len(self._reports) < MAX_NODES:
            self._reports[address] = standing, now
        is_known = before and before.position and before.token == standing.token
        return bool(standing.position) and not is_known

    def forget_old(self, now: float) -> None:
        reports, barred = self._reports.items(), self._barred_until.items()
        self._reports = {key: each for key, each in reports if now - each[1] < FORGET_AFTER_S}
        self._barred_until = {pair: until for pair, until in barred if until > now}

    def standing(self, address: int, now: float) -> Standing | None:
        """None for a node that has fallen silent."""
        report = self._reports.get(address)
        return report[0] if report and now - report[1] < SILENT_AFTER_S else None

    def member(self, address: int) -> Member:
        standing = self._reports[address][0]
        return Member(address, standing.token, standing.link_address)

    def position(self, address: int) -> Position | None:
        return self._reports[address][0].position if address in self._reports else None

    def has_all(self, members: list[Member], now: float) -> bool:
        """Whether each is still heard, placed and on the same radio."""
        return all(
            self._is_placed(each.address, now) and self.member(each.address) == each
            for each in members
        )

    def bar(self, one: int, other: int, now: float) -> None:
        self._barred_until[one, other] = now + BARRED_FOR_S

    def barred(self, addresses: list[int]) -> NDArray[np.bool_]:
        """For each pair. A node that has failed with two peers is taken to be the cause."""
        barred = np.zeros((len(addresses), len(addresses)), bool)
        for one, other in self._barred_until:
            if one in addresses and other in addresses:
                barred[addresses.index(one), addresses.index(other)] = True
        barred[np.isin(addresses, self._broken())] = True
        return barred | barred.T

    def able(self, favoured: list[int], now: float) -> list[int]:
        """The nodes to plan for. If there are too many, the `favoured` keep their places."""
        placed = [each for each in sorted(self._reports) if self._is_placed(each, now)]
        return sorted(placed, key=lambda each: each not in favoured)[:MAX_MEMBERS]

    def apart(self, addresses: list[int], times: Array) -> Array:
        """The predicted metres between placed nodes, by time, node and node."""
        paths = np.reshape([self._path(each, times) for each in addresses], (-1, 3, len(times)))
        return np.array([distances(places) for places in paths.transpose(2, 0, 1)])

    def left_out(self, members: list[int], now: float) -> dict[str, str]:
        """Why each node that has the radio is not in the ring."""
        others = sorted(self._reports.keys() - members)
        return {str(IPv4Address(each)): self._excuse(each, len(members), now) for each in others}

    def _excuse(self, address: int, members: int, now: float) -> str:
        if not self.standing(address, now):
            return "silent"
        if not self.position(address):
            return "no position"
        if address in self._broken():
            return "its links do not work"
        return "the ring is full" if members == MAX_MEMBERS else "out of reach, or not planned yet"

    def _broken(self) -> list[int]:
        return [node for node, links in Counter(chain(*self._barred_until)).items() if links > 1]

    def _is_placed(self, address: int, now: float) -> bool:
        return bool(self.standing(address, now) and self.position(address))

    def _path(self, address: int, times: Array) -> list[Array]:
        """x, y and z, each at those times."""
        standing = self._reports[address][0]
        assert standing.position
        start = standing.position.time
        places = np.reshape([0, 0, 0, *standing.moves], (-1, 3)) + standing.position.at(start)
        return [np.interp(times - start, (0, *AHEAD_S), axis) for axis in places.T]
