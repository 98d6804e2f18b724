"""The measures that the paper takes of a swarm's life, and how two sets of lives compare."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from fanetd_sitl.reproduce.estimates import Estimate, estimate, percent_more
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.snapshots.life import Life


class Measure(Struct, frozen=True):
    label: str
    read: Callable[[Life], float]
    spec: str

    def over(self, lives: Sequence[Life]) -> Estimate:
        return estimate(map(self.read, lives))

    def change(self, lives: Sequence[Life], against: Sequence[Life]) -> Estimate:
        return percent_more(map(self.read, lives), map(self.read, against))


ENERGY = Measure("Energy per delivery (J)", lambda life: life.joules_per_delivery, ".1f")
BREAKAGE = Measure("Hops broken (%)", lambda life: 100 * life.breakage, ".1f")
LIFETIME = Measure("Lifetime (s)", lambda life: life.seconds, ".1f")
DELIVERED = Measure("Packets delivered", lambda life: life.tally.delivered, ".0f")
MEASURES = ENERGY, BREAKAGE, LIFETIME, DELIVERED


def panels(
    x_label: str, x: Sequence[float], lives: Mapping[str, Sequence[Sequence[Life]]]
) -> list[Panel]:
    """A panel per measure. Each series of `lives` has a set for each of `x`."""
    return [
        Panel(x_label, m.label, x, {name: [*map(m.over, sets)] for name, sets in lives.items()})
        for m in MEASURES
    ]


def cells(lives: Sequence[Life]) -> list[str]:
    return [format(measure.over(lives), measure.spec) for measure in MEASURES]
