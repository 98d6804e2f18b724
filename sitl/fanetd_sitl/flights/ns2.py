"""ns-2 movement files, as setdest, BonnMotion and SUMO write them."""

import re
from collections import defaultdict
from math import dist

import numpy as np

from fanetd_sitl.flights.content import BadFlight, Track, TrackFile

ORDER = re.compile(
    r'(?:\$ns_\s+at\s+(?P<time>\S+)\s+"\s*)?\$node_\((?P<node>\d{1,9})\)\s+'
    r'(?:set\s+(?P<axis>[XYZ])_|setdest)\s+(?P<numbers>[^"]+)"?'
)
JUMP_TAKES_S = 0.001

Row = list[float]
Order = tuple[float, str | None, list[float]]
"""The time, the axis to set or None for `setdest`, and the numbers."""


def read_ns2(lines: list[str]) -> TrackFile:
    orders: dict[int, list[Order]] = defaultdict(list)
    for number, line in enumerate(lines, 1):
        line = line.partition("#")[0].strip().rstrip(";")
        # `$god_` lines hold hop counts for ns-2's own use.
        if line and "$god_" not in line:
            try:
                node, order = _read_order(line)
            except ValueError:
                raise BadFlight(f"line {number} is not an ns-2 movement: {line[:100]}") from None
            orders[node].append(order)
    if not orders:
        raise BadFlight("it has no movements")
    return TrackFile({str(node): _track(node, orders[node]) for node in sorted(orders)})


def _read_order(line: str) -> tuple[int, Order]:
    if not (found := ORDER.fullmatch(line)) or line.count('"') % 2:
        raise ValueError
    time, numbers = float(found["time"] or 0), [float(each) for each in found["numbers"].split()]
    fits = len(numbers) == 1 if found["axis"] else len(numbers) in (3, 4) and numbers[-1] >= 0
    if not (fits and time >= 0 and all(abs(each) < 1e12 for each in (time, *numbers))):
        raise ValueError
    return int(found["node"]), (time, found["axis"], numbers)


def _track(node: int, orders: list[Order]) -> Track:
    start = {axis: numbers[0] for time, axis, numbers in orders if axis and time == 0}
    if not start.keys() >= {"X", "Y"}:
        raise BadFlight(f"node {node} has no starting X_ and Y_")
    rows = [[0.0, start["X"], start["Y"], start.get("Z", 0.0)]]
    for time, axis, numbers in sorted(orders, key=lambda order: order[0]):
        if axis and time == 0:
            continue
        if axis and len(rows) > 1 and rows[-1][0] == time + JUMP_TAKES_S:
            rows[-1][1 + "XYZ".index(axis)] = numbers[0]
            continue
        _stop_at(rows, time)
        now, *here = rows[-1]
        if axis:
            here["XYZ".index(axis)] = numbers[0]
            rows.append([time + JUMP_TAKES_S, *here])
        elif numbers[-1] > 0 and (goal := [*numbers[:-1], here[2]][:3]) != here:
            rows.append([now + dist(here, goal) / numbers[-1], *goal])
    return np.array(rows)


def _stop_at(rows: list[Row], time: float) -> None:
    """End the rows at `time`: a new order interrupts the leg being flown."""
    last = rows[-1]
    if last[0] < time:
        rows.append([time, *last[1:]])
    elif last[0] > time + JUMP_TAKES_S:
        before = rows[-2]
        part = max(0.0, time - before[0]) / (last[0] - before[0])
        rows.pop()
        if part:
            rows.append([a + part * (b - a) for a, b in zip(before, last, strict=True)])
