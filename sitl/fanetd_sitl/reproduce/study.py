"""What a paper's experiments are given: a way to fly, and a place for what they find."""

import importlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from fanetd.files import make_folder, write_atomically
from fanetd_sitl.compare.comparison import run_jobs
from fanetd_sitl.compare.jobs import Job
from fanetd_sitl.cores import map_on_cores
from fanetd_sitl.ns3.building import why_unavailable
from fanetd_sitl.reproduce.estimates import Verdict
from fanetd_sitl.reproduce.figures import Panel, draw
from fanetd_sitl.reproduce.papers import PAPERS
from fanetd_sitl.routers import choose_router
from fanetd_sitl.scenarios.schema import Scenario
from fanetd_sitl.scoring.result import Engine, Result

K = TypeVar("K", bound=Hashable)
A = TypeVar("A")
R = TypeVar("R")

FIRST_SEED = 101  # nothing is tuned or trained on these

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
    def __init__(
        self, paper: str, full: bool, out: Path, at_once: int | None, on_progress: OnProgress
    ) -> None:
        self.full = full
        self.folder = out / paper
        self.findings = Findings(paper, full)
        self._out, self._at_once, self._on_progress = out, at_once, on_progress

    def run(self) -> Findings:
        make_folder(self.folder)
        importlib.import_module(PAPERS[self.findings.paper]).reproduce(self)
        write_atomically(self.folder / "findings.json", msgspec.json.encode(self.findings))
        return self.findings

    def seeds(self, reduced: int, full: int) -> range:
        return range(FIRST_SEED, FIRST_SEED + (full if self.full else reduced))

    def has_ns3(self, *claims: str) -> bool:
        """Whether `ns3-aodv` and `ns3-olsr` can fly. If not, these claims are marked untested."""
        reason = why_unavailable()
        for claim in claims if reason else ():
            self.claim(claim, str(reason), "untested")
        return not reason

    def fly(
        self,
        step: str,
        flights: dict[K, tuple[Scenario, str]],
        seeds: Sequence[int],
        engine: Engine = "sim",
    ) -> dict[K, list[Result]]:
        """Each (scenario, router) on every seed. Flights already in the folder are not repeated."""
        jobs = [
            Job(engine, scenario, choose_router(router, engine), seed)
            for scenario, router in flights.values()
            for seed in seeds
        ]
        results = iter(
            run_jobs(
                jobs,
                self._out,
                self._at_once,
                on_progress=lambda done: self._on_progress(step, done, len(jobs)),
            )
        )
        return {key: [next(results) for _ in seeds] for key in flights}

    def map(self, step: str, work: Callable[[A], R], items: Iterable[A]) -> list[R]:
        """For work that is not a flight. The results are in the order of `items`."""
        items, results = list(items), {}
        for place, result in map_on_cores(work, items, self._at_once):
            results[place] = result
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
