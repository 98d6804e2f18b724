"""Spreads work over this machine's cores."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TypeVar

from fanetd.errors import UserError

A = TypeVar("A")
R = TypeVar("R")


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def numbered(work: Callable[[A], R], entry: tuple[int, A]) -> tuple[int, R]:
    return entry[0], work(entry[1])


def map_on_cores(
    work: Callable[[A], R], items: list[A], at_once: int | None = None
) -> Iterator[tuple[int, R]]:
    """Yields (place in `items`, result) as each finishes."""
    workers = max(1, min(len(items), at_once or count_cores()))
    others = set(multiprocessing.active_children())
    with multiprocessing.Pool(workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        ours = set(multiprocessing.active_children()) - others
        results, left = pool.imap_unordered(partial(numbered, work), enumerate(items)), len(items)
        while left:
            # A pool replaces a worker that dies, and then waits for its result for ever.
            if not all(each.is_alive() for each in ours):
                raise UserError("a worker process was killed: if memory ran out, lower --jobs")
            with suppress(multiprocessing.TimeoutError):
                yield results.next(timeout=1)
                left -= 1
