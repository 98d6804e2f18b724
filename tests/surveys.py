"""Small swarms as the controllers of `vertical` see them, with a range of 100 m."""

import numpy as np

from fanetd.core.protocols.vertical.survey import Survey
from fanetd_sitl.snapshots.swarm import find_links


def survey_of(places, time=0.0, plane=0, energy=1.0, speed=0.0, queue=0.0, moving=None):
    """`places` are (x, y), and `moving` gives some nodes a velocity."""
    count = len(places)
    position = np.array([(x, y, 0) for x, y in places], np.float32)
    velocity = np.array([(*(moving or {}).get(n, (0, 0)), 0) for n in range(count)], np.float32)
    links = find_links(position, velocity, np.full(count, 100, np.float32))
    state = (np.full(count, each, np.float32) for each in (energy, speed, queue))
    return Survey(time, np.arange(count), np.full(count, plane), *state, position, links)


def pairs(links):
    return {tuple(sorted(pair)) for pair in zip(links.a.tolist(), links.b.tolist(), strict=True)}
