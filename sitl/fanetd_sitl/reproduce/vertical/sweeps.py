"""The paper's two sweeps, of swarm size and top speed, on graph snapshots."""

from typing import Any

from msgspec import Struct, structs

from fanetd.core.protocols.vertical.choosers import CHOOSERS
from fanetd_sitl.reproduce.estimates import estimate
from fanetd_sitl.reproduce.seeds import fresh_seeds
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.reproduce.vertical.lives import MEASURES, cells, panels
from fanetd_sitl.snapshots.life import PLANE_RANGES_M, Life, Setting, live

Lives = dict[tuple[Setting, str], list[Life]]
"""By setting and policy, a life for each seed."""


class Size(Struct, frozen=True):
    seeds: dict[int, int]
    """By number of drones, rising. The first is also used for the speeds and the variants."""
    top_speeds: tuple[float, ...]

    def by_drones(self) -> list[Setting]:
        return [Setting(drones) for drones in self.seeds]

    def by_speed(self) -> list[Setting]:
        return [Setting(min(self.seeds), speed) for speed in self.top_speeds]


REDUCED = Size({100: 10, 250: 5, 500: 3, 1000: 3}, (10, 40, 70, 100))
FULL = Size(dict.fromkeys(range(100, 1001, 100), 30), tuple(range(10, 101, 10)))
VARIANTS: dict[str, dict[str, Any]] = {
    "500 m for all": {},
    "Each plane's own range": {"ranges_m": PLANE_RANGES_M},
    "500 m, central controller lost": {"central": False},
}


def _live(run: tuple[Setting, str, int]) -> Life:
    return live(*run)


def sweep(study: Study, size: Size) -> Lives:
    by_drones, by_speed = size.by_drones(), size.by_speed()
    variants = {name: structs.replace(by_drones[0], **how) for name, how in VARIANTS.items()}
    wanted = [(setting, policy) for setting in by_drones + by_speed for policy in CHOOSERS]
    lives: Lives = {key: [] for key in wanted + [(each, "dqn") for each in variants.values()]}
    runs = [
        (setting, policy, seed)
        for setting, policy in lives
        for seed in fresh_seeds(size.seeds[setting.drones])
    ]
    for (setting, policy, _), life in zip(runs, study.map("lives", _live, runs), strict=True):
        lives[setting, policy].append(life)

    for name, label, x, settings in (
        ("drones", "Drones", list(size.seeds), by_drones),
        ("speed", "Top speed (m/s)", list(size.top_speeds), by_speed),
    ):
        series = {policy: [lives[each, policy] for each in settings] for policy in CHOOSERS}
        study.figure(name, panels(label, x, series))
    labels = [measure.label for measure in MEASURES]
    ends = [
        [str(setting.drones), f"`{policy}`", *cells(lives[setting, policy])]
        for setting in (by_drones[0], by_drones[-1])
        for policy in CHOOSERS
    ]
    study.table("snapshots", [["Drones", "Policy", *labels], *ends])
    rows = [_variant_row(name, lives[setting, "dqn"]) for name, setting in variants.items()]
    study.table("variants", [["Variant", "Pairs with a path (%)", *labels, "Cut short"], *rows])
    return lives


def _variant_row(name: str, lives: list[Life]) -> list[str]:
    connected = estimate(100 * life.connected for life in lives)
    cut_short = sum(not life.has_ended for life in lives)
    return [name, f"{connected:.0f}", *cells(lives), f"{cut_short} of {len(lives)}"]
