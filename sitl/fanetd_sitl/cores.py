"""Spreads work over this machine's cores."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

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
    with multiprocessing.Pool(workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield from pool.imap_unordered(partial(numbered, work), enumerate(items))
