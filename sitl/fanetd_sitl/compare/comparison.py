"""Runs the flights of a comparison that are not finished yet."""

from collections.abc import Callable
from pathlib import Path

from fanetd_sitl.compare import runners
from fanetd_sitl.compare.jobs import FinishedJobs, Job, check_version
from fanetd_sitl.scoring.result import Result

RESULTS_FILE = "results.json"


def run_jobs(
    jobs: list[Job],
    folder: Path,
    at_once: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[int], None] = lambda _: None,
) -> list[Result]:
    """Results in the order of `jobs`, which share one engine. Each is saved as it lands."""
    check_version(folder / RESULTS_FILE)
    finished = FinishedJobs(folder / "flights")
    slots = [finished.slot(job) for job in jobs]
    results = {place: found for place, slot in enumerate(slots) if (found := finished.load(slot))}
    places = [place for place in range(len(jobs)) if place not in results]
    on_progress(len(results))
    if places:
        remaining = [jobs[place] for place in places]
        if jobs[0].engine == "lab":
            landing = runners.in_labs(remaining, at_once)
        elif scheduler:
            landing = runners.on_cluster(remaining, scheduler)
        else:
            landing = runners.on_cores(remaining, at_once)
        for index, result in landing:
            finished.save(slots[places[index]], result)
            results[places[index]] = result
            on_progress(len(results))
    return [results[place] for place in range(len(jobs))]
