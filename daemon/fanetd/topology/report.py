"""A planned ring as plain data. See docs/topology.md."""

from typing import Any

import numpy as np

from fanetd.topology.channel import Channel
from fanetd.topology.obstacles import Obstacle
from fanetd.topology.positions import Swarm
from fanetd.topology.rings import Array, Ring, along, total


def describe_budget(ring: Ring, metres: Array, channel: Channel) -> list[dict[str, float]]:
    """For each link of the ring, from the distances between all the drones."""
    lengths = along(metres, ring) if len(ring) > 1 else np.empty(0)
    figures = zip(lengths, channel.sinr_db(lengths), channel.rate_gbps(lengths), strict=True)
    return [
        {"distance_m": _round(length, 2), "sinr_db": _round(sinr, 2), "rate_gbps": _round(rate, 4)}
        for length, sinr, rate in figures
    ]


def describe_plan(
    swarm: Swarm, found: Ring | Obstacle, metres: Array, channel: Channel
) -> dict[str, Any]:
    """It has the same keys with a ring and without."""
    plan: dict[str, Any] = {"reach_m": round(channel.reach_m())}
    if not isinstance(found, Obstacle):
        ring = _describe_ring(swarm, found, metres, channel)
        return plan | ring | {"out_of_reach": [], "reason": None}
    return (
        plan
        | dict.fromkeys(("ring", "cost", "weakest_sinr_db", "weakest_rate_gbps"))
        | {
            "links": [],
            "out_of_reach": [swarm.ids[each] for each in found.out_of_reach],
            "reason": f"{found.explain(swarm.ids)}. A link reaches {plan['reach_m']:,} m",
        }
    )


def _describe_ring(swarm: Swarm, ring: Ring, metres: Array, channel: Channel) -> dict[str, Any]:
    def antenna(drone: int, peer: int) -> dict[str, float]:
        azimuth, elevation = swarm.aim(drone, peer)
        return {"azimuth_deg": _round(azimuth, 2) % 360, "elevation_deg": _round(elevation, 2)}

    budgets = describe_budget(ring, metres, channel)
    links = [
        {"from": swarm.ids[sender], "to": swarm.ids[receiver], **budget}
        | {"transmit": antenna(sender, receiver), "receive": antenna(receiver, sender)}
        for sender, receiver, budget in zip(ring, ring[1:] + ring[:1], budgets, strict=False)
    ]
    return {
        "ring": [swarm.ids[drone] for drone in ring],
        "cost": total(channel.costs(metres), ring) if links else 0.0,
        "weakest_sinr_db": min((each["sinr_db"] for each in budgets), default=None),
        "weakest_rate_gbps": min((each["rate_gbps"] for each in budgets), default=None),
        "links": links,
    }


def _round(value: float, digits: int) -> float:
    return round(float(value), digits) + 0.0  # never minus zero
