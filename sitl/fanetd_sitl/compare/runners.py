"""Runs jobs on this machine's cores, on a Dask cluster, or as labs side by side.

Each runner yields (place in `jobs`, result) as flights finish.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from math import sqrt
from queue import Empty, SimpleQueue
from threading import Event, Thread

from fanetd.errors import UserError
from fanetd_sitl.compare.jobs import Job, simulate
from fanetd_sitl.cores import count_cores, map_on_cores, numbered
from fanetd_sitl.lab.launch import run_lab
from fanetd_sitl.lab.messages import Flying, Order
from fanetd_sitl.scoring.result import Result

Finished = Iterator[tuple[int, Result]]

LAB_TRIES = 3
# Labs keep time only on a machine that is mostly idle.
LAB_SHARE_OF_CORES = 0.45
CORES_PER_PEER_NODE, CORES_PER_FANETD_NODE = 0.004, 0.009


def on_cores(jobs: list[Job], at_once: int | None) -> Finished:
    return map_on_cores(simulate, jobs, at_once)


def on_cluster(jobs: list[Job], scheduler: str) -> Finished:
    from distributed import Client, as_completed

    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        futures = client.map(partial(numbered, simulate), list(enumerate(jobs)), pure=False)
        for future in as_completed(futures):
            yield future.result()


def _cores_needed(job: Job) -> float:
    per_node = CORES_PER_FANETD_NODE if job.router.is_fanetd else CORES_PER_PEER_NODE
    # Each node of a larger swarm hears more, and relays more.
    return per_node * job.scenario.nodes * sqrt(job.scenario.nodes / 10)


def in_labs(jobs: list[Job], at_once: int | None) -> Finished:
    """Labs start one at a time, since starting is what takes CPU. A late one flies again."""
    largest_first = sorted(range(len(jobs)), key=lambda place: -_cores_needed(jobs[place]))
    waiting = [(place, 1) for place in largest_first]
    flying: set[int] = set()
    ended: SimpleQueue[tuple[int, int, Result | Exception]] = SimpleQueue()
    may_start = Event()
    may_start.set()

    def fly(place: int, attempt: int) -> None:
        job, airborne = jobs[place], False

        def on_progress(progress: object) -> None:
            nonlocal airborne
            if isinstance(progress, Flying) and not airborne:
                airborne = True
                may_start.set()

        try:
            order = Order(job.scenario, job.router, job.seed)
            ended.put((place, attempt, run_lab(order, on_progress).result))
        except Exception as error:
            ended.put((place, attempt, error))

    def has_room(place: int) -> bool:
        if at_once or not flying:
            return len(flying) < (at_once or 1)
        load = sum(_cores_needed(jobs[each]) for each in {*flying, place})
        return load <= LAB_SHARE_OF_CORES * count_cores()

    while waiting or flying:
        if may_start.is_set() and (turn := next((t for t in waiting if has_room(t[0])), None)):
            may_start.clear()
            waiting.remove(turn)
            flying.add(turn[0])
            Thread(target=fly, args=turn, daemon=True).start()
        with suppress(Empty):
            place, attempt, outcome = ended.get(timeout=0.2)
            flying.remove(place)
            if isinstance(outcome, Exception):
                raise outcome
            if outcome.kept_real_time or attempt == LAB_TRIES:
                yield place, outcome
            else:
                waiting.append((place, attempt + 1))
