"""What a node tells the ground, as a MessagePack array. New fields go at the end.

Other nodes' addresses are XORed with the sender's, which makes most of them one byte.
"""

from ipaddress import IPv4Address
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from fanetd.core.motion.state import Vector
from fanetd.core.motion.tracker import PATH_STEP_S
from fanetd.core.wire.addresses import MAX_NODES
from fanetd.core.wire.sections import BadFrame
from fanetd.inference.identity import ModelId

PATH_S, STEP_S = 18.0, 2.0
MAX_LINKS, MAX_WARNINGS, MAX_TEXT_BYTES = 24, 4, 200
LONGEST_LIFE_S = 127

Peer = Annotated[int, Meta(ge=0, lt=2**32)]
Percent = Annotated[int, Meta(ge=0, le=100)]
Text = Annotated[str, Meta(max_length=MAX_TEXT_BYTES)]
Metres = Annotated[int, Meta(ge=-(10**7), le=10**7)]
Small = Annotated[int, Meta(ge=0, le=10**7)]


class LinkReport(Struct, array_like=True):
    peer: Peer
    delivery: Percent
    lifetime_s: Small | None
    fault: Text | None


class KeyReport(Struct, array_like=True):
    """Sent only by a node that knows the ground's public key, and so can take orders."""

    ticket: bytes
    proof: bytes
    public_key: bytes | None


class Receipt(Struct, array_like=True):
    """How far the node has come with the last push or rollback."""

    job: int
    received: Small = 0
    is_trying: bool = False
    is_done: bool = False
    refusal: tuple[Text, Text] | None = None


class ModelReport(Struct, array_like=True):
    """Sent only by a node whose protocol or policy runs a model."""

    flying: ModelId | None
    source: Literal["shipped", "configured", "pushed"] | None
    pushed: Annotated[list[ModelId], Meta(max_length=8)]
    is_saved: bool
    receipt: Receipt | None = None
    saw_bad_signature: bool = False


class Report(Struct, array_like=True):
    interval_ms: Small
    fix_age_ms: Small
    path: Annotated[list[tuple[Metres, Metres, Metres]], Meta(max_length=64)]
    """The position in ECEF, then the move in each `STEP_S`."""
    range_m: Small | None
    system_id: Small | None
    battery: Percent | None
    mode: Text | None
    links: Annotated[list[LinkReport], Meta(max_length=MAX_LINKS)]
    routes: Annotated[dict[Peer, Peer], Meta(max_length=MAX_NODES)]
    warnings: Annotated[list[Text], Meta(max_length=MAX_WARNINGS)]
    keys: KeyReport | None = None
    model: ModelReport | None = None


def make_report(
    status: dict[str, Any], path: list[tuple[float, Vector]], interval_s: float, now: float
) -> Report:
    own = int(IPv4Address(status["address"]))

    def peer(address: str) -> int:
        return int(IPv4Address(address)) ^ own

    autopilot, model = status.get("autopilot") or {}, status.get("model")
    battery, mode = autopilot.get("battery"), autopilot.get("mode")
    best_first = sorted(status["neighbours"], key=lambda each: -each["data_delivery"])
    warnings = dict.fromkeys([*status["warnings"], *autopilot.get("warnings", [])])
    return Report(
        interval_ms=round(interval_s * 1000),
        fix_age_ms=max(0, round((now - path[0][0]) * 1000)) if path else 0,
        path=_moves([place for _, place in path[:: round(STEP_S / PATH_STEP_S)]]),
        range_m=status["radio"]["data_range_m"],
        system_id=autopilot.get("system_id"),
        battery=None if battery is None else round(battery * 100),
        mode=mode and clip(mode),
        links=[_link(peer(each["address"]), each) for each in best_first[:MAX_LINKS]],
        routes={
            peer(each["destination"]): peer(each["next_hop"])
            for each in status["routes"][:MAX_NODES]
        },
        warnings=[clip(each) for each in warnings][:MAX_WARNINGS],
        model=model and ModelReport(model["id"], model["source"], model["pushed"], model["saved"]),
    )


def _link(peer: int, neighbour: dict[str, Any]) -> LinkReport:
    lifetime, state = neighbour["lifetime_s"], neighbour["state"]
    return LinkReport(
        peer,
        round(neighbour["data_delivery"] * 100),
        None if lifetime is None or lifetime > LONGEST_LIFE_S else round(lifetime),
        None if state == "up" else clip(state),
    )


def _moves(places: list[Vector]) -> list[tuple[int, int, int]]:
    whole = [(round(x), round(y), round(z)) for x, y, z in places]
    moves = [
        (x - a, y - b, z - c)
        for (a, b, c), (x, y, z) in zip([(0, 0, 0), *whole], whole)  # noqa: B905
    ]
    while moves and moves[-1] == (0, 0, 0):  # a path stays where it ends
        moves.pop()
    return moves


def clip(text: str) -> str:
    return text.encode(errors="replace")[:MAX_TEXT_BYTES].decode(errors="ignore")


_decoder = msgspec.msgpack.Decoder(Report)


def read_report(message: bytes) -> Report:
    try:
        return _decoder.decode(message)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise BadFrame("malformed") from None
