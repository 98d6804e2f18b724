"""The paper's claims, figures and table, from what the flights showed."""

from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from fanetd_sitl.reproduce.estimates import Estimate, estimate, lead, percent_more
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.reproduce.qscr.flights import BATTERIES, CASES, Observed
from fanetd_sitl.reproduce.study import Study

ROUTERS = "qscr", "icra", "wca"
SLIGHTLY_PERCENT = 25
LABELS = {
    "seconds": "Lifetime (s)",
    "delivered": "Packets delivered in the lifetime",
    "watts": "Mean power of a drone (W)",
    "forming_s": "Time to form clusters (s)",
    "role_changes_per_minute": "Role changes a drone a minute",
    "isolated": "Isolated clusters",
    "delivery": "Delivery (%)",
    "delay_ms": "Median delay (ms)",
    "control_ms_per_s": "Control airtime a node (ms/s)",
}


class Claim(Struct, frozen=True):
    words: str
    measure: str
    unit: str
    is_more: bool
    rivals: tuple[str, ...] = ("icra", "wca")
    cases: tuple[str, ...] = CASES
    digits: int = 1


CLAIMS = [
    Claim("Forms clusters sooner", "forming_s", "s", False, digits=2),
    Claim("Lives longer", "seconds", "s", True, cases=(BATTERIES,)),
    Claim("Uses less energy", "watts", "W", False, cases=(BATTERIES,), digits=3),
    Claim("Delivers more", "delivery", "%", True),
    Claim("Leaves fewer isolated clusters", "isolated", "clusters", False, digits=2),
    Claim("Has less stable clusters", "role_changes_per_minute", "changes/min", True, ("icra",)),
    Claim("Has more delay", "delay_ms", "ms", True, ("icra",), digits=2),
    Claim("Has more overhead", "control_ms_per_s", "ms/s", True, ("icra",)),
]


class Sweep(Struct, frozen=True):
    drones: Sequence[int]
    flights: dict[tuple[str, int, str], list[Observed]]
    """By case, number of drones and router: one for each seed."""

    def by_seed(self, router: str, measure: str, cases: Sequence[str] = CASES) -> list[float]:
        """Means over cases and sizes, which share a seed's motion and so are not independent."""
        runs = [self.flights[case, drones, router] for case in cases for drones in self.drones]
        return [fmean(_values(one_seed, measure)) for one_seed in zip(*runs, strict=True)]

    def panel(self, case: str, measure: str) -> Panel:
        def line(router: str, measure: str) -> Sequence[Estimate | None]:
            return [estimate(_values(self.flights[case, n, router], measure)) for n in self.drones]

        series = {router: line(router, measure) for router in ROUTERS}
        if measure == "delivery":
            series["bound"] = line(ROUTERS[0], "bound")
        return Panel("Drones", LABELS[measure], self.drones, series, case.capitalize())


def judge(study: Study, sweep: Sweep) -> None:
    for claim in CLAIMS:
        for rival in claim.rivals:
            measured, gap = _contrast(sweep, rival, claim)
            if claim.measure == "seconds":
                packets = Claim("", "delivered", "packets", True, cases=claim.cases, digits=0)
                measured += f"; delivering {_contrast(sweep, rival, packets)[0]}"
            verdict = gap.is_above(0) if claim.is_more else gap.is_below(0)
            study.claim(f"{claim.words} than {rival.upper()}", measured, verdict)
    ours, theirs = (sweep.by_seed(router, "control_ms_per_s") for router in ("qscr", "icra"))
    excess = percent_more(ours, theirs)
    words = f"That overhead is only slightly more (read as under {SLIGHTLY_PERCENT}%)"
    study.claim(words, f"{excess:+.0f}%", excess.is_below(SLIGHTLY_PERCENT))
    study.claim("Each comparison with DCA", "We have no specification of DCA", "untested")


def draw(study: Study, sweep: Sweep) -> None:
    study.figure(
        "lifetime", [sweep.panel(BATTERIES, each) for each in ("seconds", "delivered", "watts")]
    )
    for name, measures in {
        "clusters": ("forming_s", "role_changes_per_minute", "isolated"),
        "routing": ("delivery", "delay_ms", "control_ms_per_s"),
    }.items():
        study.figure(name, [sweep.panel(case, each) for each in measures for case in CASES])


def compare(variants: dict[str, list[Observed]]) -> list[list[str]]:
    """Differences are from the first variant, seed by seed."""
    first = next(iter(variants.values()))
    header = ["Variant", "Lifetime, s", "Packets in it", "Delivery, %", "Bound, %", "Control, ms/s"]
    rows = [[*header, "Updates of Q", "Time on equal weights, %"]]
    for name, flights in variants.items():
        row = [name]
        for measure, digits in (("seconds", 1), ("delivered", 0), ("delivery", 1)):
            values = _values(flights, measure)
            gap = f" ({lead(values, _values(first, measure)):+.{digits}f})"
            row.append(f"{fmean(values):.{digits}f}{'' if flights is first else gap}")
        row += [f"{fmean(_values(flights, each)):.1f}" for each in ("bound", "control_ms_per_s")]
        updates, equal = (fmean(_values(flights, each)) for each in ("updates", "equal_weights"))
        rows.append(row + ([f"{updates:.0f}", f"{equal:.0f}"] if equal else ["", ""]))
    return rows


def _contrast(sweep: Sweep, rival: str, claim: Claim) -> tuple[str, Estimate]:
    ours, theirs = (sweep.by_seed(each, claim.measure, claim.cases) for each in ("qscr", rival))
    gap, form = lead(ours, theirs), f".{claim.digits}f"
    return f"{fmean(ours):{form}} against {fmean(theirs):{form}} {claim.unit} ({gap:+{form}})", gap


def _values(flights: Sequence[Observed], measure: str) -> list[float]:
    return [getattr(each, measure) for each in flights]
