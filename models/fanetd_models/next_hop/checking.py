"""Measures a model or a table: what it costs here, and how it flies against the formula."""

import resource
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from msgspec import Struct

from fanetd.core.model import Model, Rows
from fanetd.core.node import Node
from fanetd.core.policies.base import Candidates
from fanetd.core.policies.features import NEXT_HOP, describe
from fanetd.errors import UserError
from fanetd_sitl.compare.comparison import run_jobs
from fanetd_sitl.compare.jobs import Job
from fanetd_sitl.compare.summary import summarise
from fanetd_sitl.reproduce.seeds import FIRST_SEED, fresh_seeds
from fanetd_sitl.routers import Router
from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.simulation import Simulation

SCENARIOS = ("rural", "urban", "city", "shadows", "busy", "faults", "grey")
SAMPLE_SCENARIO, SAMPLE_FROM_S, SAMPLE_TO_S = "urban", 10, 40

# A model carries what PyTorch gave for these, so any machine can check it without PyTorch.
REFERENCE = "pytorch_outputs"
FIXED_ROWS = (
    (np.arange(32 * len(NEXT_HOP.features)) ** 2 % 257 / 128 - 1).astype(np.float32).reshape(32, -1)
)
TOLERANCE = 1e-3


class Score(Struct):
    scenario: str
    formula_loss: float
    loss: float
    ratio: float
    ratio_low: float | None
    ratio_high: float | None


def sample_rounds(router: Router) -> Iterator[tuple[Node, Candidates]]:
    """Decision rounds from a short flight of ten drones."""
    flight = Simulation(SAMPLE_SCENARIO, policy=router.policy, model=router.model, seed=FIRST_SEED)
    for now in range(SAMPLE_FROM_S, SAMPLE_TO_S):
        flight.run_until(now)
        for host in flight.hosts:
            if candidates := host.node.protocol.candidates(now):
                yield host.node, candidates


def time_rounds(router: Router) -> float:
    """The median in milliseconds, of the policy's whole part: features, model and scores."""
    times = []
    for node, candidates in sample_rounds(router):
        started = time.thread_time()
        node.policy.reprice(candidates)
        node.policy.score(candidates)
        times.append(time.thread_time() - started)
    return 1000 * median(times)


def same_choices(
    router: Router, first: Callable[[Rows], Rows], second: Callable[[Rows], Rows]
) -> float:
    """The share of decisions in which two models find the same candidate cheapest."""
    same = []
    for node, candidates in sample_rounds(router):
        safe = np.flatnonzero(candidates.path_cost < np.inf)
        rows, columns = describe(node, candidates, safe), safe % len(candidates.destinations)
        ours, theirs = first(rows).ravel(), second(rows).ravel()
        for rivals in columns == np.unique(columns)[:, None]:
            same.append(ours[rivals].argmin() == theirs[rivals].argmin())
    return float(np.mean(same))


def difference(model: Model, reference: object) -> float:
    """The largest, on `FIXED_ROWS`, as a share of the cost."""
    try:
        wanted = np.asarray(reference, float).reshape(len(FIXED_ROWS), 1)
    except (ValueError, TypeError):
        raise UserError(f"the model's card has a damaged `{REFERENCE}`") from None
    return float((abs(model.run(FIXED_ROWS) - wanted) / np.maximum(abs(wanted), 0.01)).max())


def resident_mb() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 1e6


def against_formula(
    router: Router,
    scenarios: list[str],
    seeds: int,
    seconds: float | None,
    on_progress: Callable[[int, int], None],
) -> list[Score]:
    jobs = [
        Job("sim", load_scenario(name, seconds=seconds), each, seed)
        for name in scenarios
        for each in (Router(policy="formula"), router)
        for seed in fresh_seeds(seeds)
    ]
    with TemporaryDirectory() as folder:
        results = run_jobs(
            jobs, Path(folder), on_progress=lambda done: on_progress(done, len(jobs))
        )
    summaries = summarise(results)
    return [
        Score(
            ours.scenario,
            formula.avoidable_loss,
            ours.avoidable_loss,
            ours.loss_ratio,
            ours.loss_ratio_low,
            ours.loss_ratio_high,
        )
        for formula, ours in zip(summaries[::2], summaries[1::2], strict=True)
    ]
