"""Flies routers x scenarios x seeds, as `fanetd compare` does."""

from collections import defaultdict

import click

from fanetd_sitl.compare.comparison import run_jobs
from fanetd_sitl.compare.jobs import Job
from fanetd_sitl.routers import choose_router
from fanetd_sitl.scenarios.load import load_scenario

SCENARIOS = ["rural", "fast", "thirty", "urban", "faults", "grey", "city"]
CHOOSING_SEED = 1
SEEDS = [101, 102, 103]  # fanetd is tuned on seeds 1 to 8 only


def fly(engine, pairs, seeds, out):
    """Results by (scenario name, router), for (scenario, router) pairs."""
    jobs = [
        Job(engine, load_scenario(scenario), choose_router(router, engine), seed)
        for scenario, router in pairs
        for seed in seeds
    ]
    grouped = defaultdict(list)
    for result in run_jobs(
        jobs, out, on_progress=lambda done: click.echo(f"{done} of {len(jobs)} flights", err=True)
    ):
        if result.warnings:
            raise click.ClickException(f"{result.router} in {result.scenario}: {result.warnings}")
        grouped[result.scenario, result.router].append(result)
    return grouped
