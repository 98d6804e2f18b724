"""Turns the latest report of each node into a survey of the swarm."""

import numpy as np

from fanetd.core.protocols.vertical.features import TOP_RANGE_M
from fanetd.core.protocols.vertical.messages import Report
from fanetd.core.protocols.vertical.survey import LONGEST_EXPIRY_S, Links, Survey, Values

# Of a link with an end that has no position, or whose radio is not yet learned.
ASSUMED_EXPIRY_S = 10.0
ASSUMED_LENGTH_M = TOP_RANGE_M / 2


def survey_from(reports: dict[int, Report], now: float) -> Survey:
    ids = sorted(reports)
    ordered = [reports[address] for address in ids]
    position = np.array([r.motion.position_at(now) if r.motion else [np.nan] * 3 for r in ordered])
    # From one of the nodes, since 32 bits would leave an earth-centred place half a metre out.
    position -= next((place for place in position if np.isfinite(place).all()), np.zeros(3)).copy()
    position = position.astype(np.float32)
    energy, speed, queue = np.array([(r.energy, r.speed, r.queue) for r in ordered], np.float32).T
    planes = np.array([report.plane for report in ordered])
    links = _links(ids, ordered, position, now)
    return Survey(now, np.array(ids), planes, energy, speed, queue, position, links)


def _links(ids: list[int], reports: list[Report], position: Values, now: float) -> Links:
    """Of a link's two ends, the one that reported later is believed."""
    places = {address: place for place, address in enumerate(ids)}
    found = []
    for a, report in enumerate(reports):
        for address, (success, expiry) in report.neighbours.items():
            b, left = places.get(address), _left(expiry, now - report.time)
            if b is not None and left > 0 and (report.time, a) > (reports[b].time, b):
                found.append((min(a, b), max(a, b), success, left))
    # Sorted, so that a tie between next hops does not turn on who reported first.
    columns = np.array(sorted(found), np.float32).reshape(-1, 4).T
    one, other = columns[:2].astype(np.intp)
    length = np.linalg.norm(position[one] - position[other], axis=1)
    return Links(one, other, columns[2], columns[3], np.nan_to_num(length, nan=ASSUMED_LENGTH_M))


def _left(expiry: float | None, age: float) -> float:
    """The longest expiry means "at least", so it does not age, and such links stay tied."""
    if expiry is None:
        return ASSUMED_EXPIRY_S
    return expiry - age if expiry < LONGEST_EXPIRY_S else LONGEST_EXPIRY_S
