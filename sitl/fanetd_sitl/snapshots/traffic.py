"""Carries one step's packets along a plan, and charges the batteries for it."""

import numpy as np
from msgspec import Struct

from fanetd.core.protocols.vertical.choosers import Chooser
from fanetd.core.protocols.vertical.planner import NO_HOP, next_hops
from fanetd.core.protocols.vertical.survey import EPOCH_S, Places
from fanetd_sitl.snapshots.swarm import SteppedSwarm
from fanetd_sitl.world.channel import Array

PACKETS_PER_STEP = 1000

Path = list[tuple[int, int]]
"""The node that each hop reaches, and the link to it."""


class Tally(Struct):
    packets: int = 0
    connected: int = 0
    """The packets for which the plan had a path."""
    delivered: int = 0
    hops: int = 0
    moved_apart: int = 0
    found_empty: int = 0
    spent_j: float = 0.0


def draw_pairs(nodes: int, count: int, rng: np.random.Generator) -> tuple[Places, Places]:
    sources = rng.integers(nodes, size=count)
    return sources, (sources + rng.integers(1, nodes, count)) % nodes


def trace(chooser: Chooser, sources: Places, destinations: Places) -> list[Path]:
    paths: list[Path] = [[] for _ in sources]
    packets, at = np.arange(len(sources)), sources
    while len(packets):
        at, links = next_hops(chooser, at, destinations[packets])
        packets, at, links = (each[at != NO_HOP] for each in (packets, at, links))
        for packet, node, link in zip(packets.tolist(), at.tolist(), links.tolist(), strict=True):
            paths[packet].append((node, link))
    return paths


def carry(
    swarm: SteppedSwarm, chooser: Chooser, rng: np.random.Generator, tally: Tally, until: int = 0
) -> Array:
    """Packets leave evenly through the step, or until only `until` drones have energy left.

    Returns how far into the step each node ran out, or infinity.
    """
    ids, links, energy = chooser.graph.survey.ids, chooser.graph.links, swarm.energy
    sources, destinations = draw_pairs(len(ids), PACKETS_PER_STEP, rng)
    paths = trace(chooser, sources, destinations)
    joules, expiry = swarm.joules[ids].tolist(), links.expiry.tolist()
    send_j = (energy.send_j + energy.send_j_per_m2 * links.length**2).tolist()
    emptied: dict[int, float] = {}

    def spend(node: int, cost: float) -> None:
        tally.spent_j += cost
        joules[node] -= cost
        if joules[node] <= 0:
            emptied.setdefault(node, age)

    for number, (at, path) in enumerate(zip(sources.tolist(), paths, strict=True)):
        age = EPOCH_S * number / PACKETS_PER_STEP
        if len(ids) - len(emptied) <= until:
            break
        tally.packets += 1
        tally.connected += bool(path)
        for node, link in path:
            if at in emptied:
                break
            spend(at, send_j[link])
            tally.hops += 1
            if node in emptied or expiry[link] < age:
                tally.found_empty += node in emptied
                tally.moved_apart += node not in emptied
                break
            spend(at := node, energy.receive_j)
        else:
            tally.delivered += bool(path)
    swarm.joules[ids] = joules
    return np.array([emptied.get(node, np.inf) for node in range(len(ids))])
