"""What a paper's experiments are given: a way to fly, and a place for what they find."""

import importlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from fanetd.cli.lazy import PACKAGES_OF_EXTRA
from fanetd.files import make_folder, write_atomically
from fanetd_sitl.compare.comparison import run_jobs
from fanetd_sitl.compare.jobs import Job
from fanetd_sitl.cores import map_on_cores
from fanetd_sitl.ns3.building import why_unavailable
from fanetd_sitl.reproduce.estimates import Verdict
from fanetd_sitl.reproduce.figures import Panel, draw
from fanetd_sitl.reproduce.finished import FinishedWork
from fanetd_sitl.reproduce.papers import PAPERS
from fanetd_sitl.routers import choose_router
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.scoring.result import Result

K = TypeVar("K", bound=Hashable)
A = TypeVar("A")
R = TypeVar("R")

Plan = dict[K, tuple[Scenario, str]]
"""The scenario and the router of each flight, under any key."""

OnProgress = Callable[[str, int, int], None]
"""Takes what is being counted, such as "rural flights", how many are done, and of how many."""


class Findings(Struct):
    paper: str
    full: bool
    tables: dict[str, list[list[str]]] = {}
    """The first row of each is its header."""
    figures: list[str] = []
    version: Literal[1] = 1


class Study:
    """Work whose result is already in the folder is not done again."""

    def __init__(
        self, paper: str, full: bool, out: Path, at_once: int | None, on_progress: OnProgress
    ) -> None:
        self.full = full
        self.folder = out / paper
        self.findings = Findings(paper, full)
        self._out, self._at_once, self._on_progress = out, at_once, on_progress
        make_folder(self.folder)

    def run(self) -> Findings:
        importlib.import_module(PAPERS[self.findings.paper]).reproduce(self)
        write_atomically(self.folder / "findings.json", msgspec.json.encode(self.findings))
        return self.findings

    def has_ns3(self, *claims: str) -> bool:
        """Whether `ns3-aodv` and `ns3-olsr` can fly. If not, these claims are marked untested."""
        return self._can_test(claims, why_unavailable())

    def can_train(self, *claims: str) -> bool:
        """If not, these claims are marked untested."""
        is_installed = all(map(find_spec, PACKAGES_OF_EXTRA["train"]))
        return self._can_test(claims, None if is_installed else "needs the `train` extra")

    def _can_test(self, claims: Iterable[str], hindrance: str | None) -> bool:
        if hindrance:
            for claim in claims:
                self.claim(claim, hindrance, "untested")
        return not hindrance

    def fly(self, step: str, flights: Plan[K], seeds: Sequence[int]) -> dict[K, list[Result]]:
        """Each flight on every seed."""
        jobs = _jobs(flights, seeds)
        results = run_jobs(
            jobs,
            self._out,
            self._at_once,
            on_progress=lambda done: self._on_progress(step, done, len(jobs)),
        )
        return _by_flight(results, flights, seeds)

    def watch(
        self, step: str, watcher: Callable[[Job], R], flights: Plan[K], seeds: Sequence[int]
    ) -> dict[K, list[R]]:
        """As `fly`, for a study that must look inside the nodes. `watcher` flies one job."""
        return _by_flight(self.map(step, watcher, _jobs(flights, seeds)), flights, seeds)

    def map(self, step: str, work: Callable[[A], R], items: Sequence[A]) -> list[R]:
        """The results are in the order of `items`, and each is saved as it comes."""
        finished = FinishedWork(self.folder / "finished", work)
        found = enumerate(finished.load(item) for item in items)
        results = {place: result for place, result in found if result is not None}
        places = [place for place in range(len(items)) if place not in results]
        self._on_progress(step, len(results), len(items))
        for index, result in map_on_cores(work, [items[at] for at in places], self._at_once):
            finished.save(items[places[index]], result)
            results[places[index]] = result
            self._on_progress(step, len(results), len(items))
        return [results[place] for place in range(len(items))]

    def claim(self, claim: str, measured: str, verdict: Verdict) -> None:
        header = ["The paper's claim", "Measured (95% interval)", "Verdict"]
        self.findings.tables.setdefault("claims", [header]).append([claim, measured, verdict])

    def table(self, name: str, rows: list[list[str]]) -> None:
        self.findings.tables[name] = rows

    def figure(self, name: str, panels: list[Panel]) -> None:
        path = self.folder / f"{self.findings.paper}-{name}.png"
        write_atomically(path, draw(panels))
        self.findings.figures.append(str(path.resolve()))


def _jobs(flights: Plan[K], seeds: Sequence[int]) -> list[Job]:
    return [
        Job("sim", scenario, choose_router(router, "sim"), seed)
        for scenario, router in flights.values()
        for seed in seeds
    ]


def _by_flight(results: list[R], flights: Plan[K], seeds: Sequence[int]) -> dict[K, list[R]]:
    remaining = iter(results)
    return {key: [next(remaining) for _ in seeds] for key in flights}
