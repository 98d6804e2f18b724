"""CA-PARRoT: PARRoT that learns only on its timer, with parameters that suit its surroundings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fanetd.core.links.link import Link
from fanetd.core.motion.state import separation
from fanetd.core.protocols.parrot.chirps import Sender
from fanetd.core.protocols.parrot.environment import ENVIRONMENT, Classifier
from fanetd.core.protocols.parrot.protocol import Parrot
from fanetd.core.protocols.parrot.table import Neighbour

if TYPE_CHECKING:
    from fanetd.core.node import Node


class CaParrot(Parrot):
    name = "ca-parrot"
    model_kind = ENVIRONMENT
    updates_on_timer = True

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.classifier = Classifier(self._settings.environment)
        self.table.prototype = self._settings.prototype(self.classifier.environment)

    def describe(self, now: float) -> dict[str, str]:
        source = "classified" if self.classifier.has_answered else "configured"
        return {"Environment": f"{self.classifier.environment} ({source})"} | super().describe(now)

    def warnings(self, now: float) -> list[str]:
        warnings, links = super().warnings(now), self.node.links.live
        keeps = f"{self.name} keeps its {self.classifier.environment} parameters"
        if self._settings.classify and self.node.model is None:
            warnings.append(f"{keeps}: it has no model")
        elif self._settings.classify and links and all(each.signal_dbm is None for each in links):
            warnings.append(f"{keeps}: the radio's driver reports no signal strength")
        return warnings

    def _tick(self, now: float) -> None:
        before = self.classifier.environment
        self.classifier.tick(self.node.model if self._settings.classify else None, now)
        if self.classifier.environment != before:
            self.table.prototype = self._settings.prototype(self.classifier.environment)
        super()._tick(now)

    def _hear(self, link: Link, said: Sender, now: float) -> Neighbour:
        own, other, signal_dbm = self._own.motion, said.motion, link.signal_dbm
        if own and other and signal_dbm and self.classifier.wants_reading(link.address, now):
            self.classifier.window.add(signal_dbm, separation(own, other, now)[0])
        return super()._hear(link, said, now)
