"""What a check reports."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct


class Finding(Struct, frozen=True):
    level: Literal["fault", "note"]
    """A note may be harmless, or says what could not be checked."""
    name: str
    problem: str
    mend: str


Findings = Iterator[Finding]


def fault(name: str, problem: object, mend: str) -> Finding:
    return Finding("fault", name, str(problem), mend)


def note(name: str, problem: object, mend: str) -> Finding:
    return Finding("note", name, str(problem), mend)
