"""The update of Q-learning, and a table that cannot grow for ever."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def updated(q: float, target: float, learning_rate: float) -> float:
    """`target` is the reward and the discounted future."""
    return q + learning_rate * (target - q)


def store(table: dict[K, V], key: K, value: V, most: int) -> None:
    """Beyond `most` entries, the one that has gone longest without an update is dropped."""
    table.pop(key, None)
    table[key] = value
    if len(table) > most:
        del table[next(iter(table))]
