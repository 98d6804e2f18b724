"""The courier's part of `fanetd status`."""

from ipaddress import IPv4Address
from typing import Any

from fanetd.core.services.courier.service import FULL, Courier
from fanetd.core.services.courier.settings import LARGEST_PAYLOAD

COUNTS = ("accepted", "refused", "taken", "passed_on", "delivered", "expired", "copies")


def describe_courier(courier: Courier, now: float) -> dict[str, Any]:
    depot, held = courier.depot(now), courier.store.held
    return {
        "depot": depot and str(IPv4Address(depot)),
        "parcels": len(held),
        "oldest_s": round(now - min([each.born for each in held.values()]), 1) if held else None,
        "used_bytes": courier.store.used,
        "capacity_bytes": courier.capacity,
        "send_port": courier.settings.send_port,
        "deliver_port": courier.settings.deliver_port,
        "counts": {name: courier.counts[name] for name in COUNTS},
    }


def courier_warnings(courier: Courier, now: float) -> list[str]:
    faults = {
        "the courier has heard of no depot, so it holds what it is given": not courier.depot(now),
        "there are several ground nodes, and each may deliver a copy: name the courier's `depot`": (
            len(courier.ground(now)) > 1 and not courier.settings.depot
        ),
        "the courier is waiting for its disk, and takes nothing": courier.has_no_disk(now),
        "the courier's store is full": courier.refusal(bytes(LARGEST_PAYLOAD), now) == FULL,
    }
    return [text for text, applies in faults.items() if applies]
