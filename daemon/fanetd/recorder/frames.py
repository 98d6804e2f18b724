"""Opens captured control frames, and says what is in them. docs/wire-format.md has the layout."""

import struct
import zlib
from collections.abc import Callable
from functools import lru_cache
from ipaddress import IPv4Address
from math import exp, hypot
from random import Random
from typing import Any

from fanetd.core.links.table import BEACON_FORMAT, REPORT_STEPS
from fanetd.core.motion.geodesy import to_geodetic
from fanetd.core.motion.state import unpack_forecast
from fanetd.core.prefixes import PREFIX, RECORD
from fanetd.core.protocols.predictive import advert
from fanetd.core.protocols.predictive.protocol import Predictive
from fanetd.core.services.ancestry import DETACHED, unpack_place
from fanetd.core.wire import sections as kinds
from fanetd.core.wire.addresses import unpack_addresses
from fanetd.core.wire.gate import GREETING, Gate
from fanetd.core.wire.pieces import UP, unpack_piece
from fanetd.core.wire.sections import BadFrame, Sections, unpack_sections
from fanetd.recorder.datagrams import Datagram

Description = dict[str, Any]

_REPORTS = struct.Struct("!6s2xB")  # link address, number of neighbours
_PREDICTIVE_TAG = zlib.crc32(Predictive.name.encode()) % 256
# A frame is named after the first of these that it holds.
_NAMES = {
    kinds.REPORTS: "hello",
    kinds.BEACON: "beacon",
    kinds.PROBE: "probe",
    kinds.PROBE_REPLY: "probe reply",
    kinds.MESSAGE: "message",
    kinds.FAREWELL: "farewell",
    kinds.VITALS: "vitals",
    kinds.TREE: "tree",
    kinds.COURIER: "courier",
    kinds.RING: "ring beat",
}


def describe_frame(datagram: Datagram, keys: tuple[bytes, ...]) -> Description:
    outside = {
        "time": round(datagram.time, 6),
        "from": _text(datagram.source),
        "to": _text(datagram.destination),
        "bytes": len(datagram.payload),
    }
    try:
        if not datagram.is_whole:
            raise BadFrame("cut_by_capture")
        gate = _gate(keys, datagram.destination)
        boot, stamp, _, body = gate.decrypt(datagram.payload, datagram.source)
        return outside | {"boot": boot.hex(), "uptime_s": stamp / 1000} | _inside(body)
    except BadFrame as refusal:
        return outside | {"kind": "unreadable", "reason": refusal.args[0]}
    except (struct.error, IndexError, ValueError):
        return outside | {"kind": "unreadable", "reason": "malformed"}


@lru_cache(maxsize=512)
def _gate(keys: tuple[bytes, ...], receiver: int) -> Gate:
    return Gate(list(keys), receiver, Random(), 0.0)


def _text(address: int) -> str:
    return str(IPv4Address(address))


def _inside(body: bytes) -> Description:
    sections = unpack_sections(body)
    described = {"kind": next((_NAMES[each] for each in _NAMES if each in sections), "unknown")}
    for kind, describe in _DESCRIBERS.items():
        if kind in sections:
            described |= describe(sections[kind])
    return described | _routes(sections) | _tree(sections)


def _beacon(packed: bytes) -> Description:
    _, number, interval_ms = BEACON_FORMAT.unpack(packed)
    return {"number": number, "next_in_s": interval_ms / 1000}


def _motion(packed: bytes) -> Description:
    motion = unpack_forecast(packed, 0.0)
    return {
        "position": to_geodetic(motion.position_at(0.0)),
        "speed_m_s": round(hypot(motion.vx, motion.vy, motion.vz), 2),
    }


def _reports(packed: bytes) -> Description:
    link_address, count = _REPORTS.unpack_from(packed)
    qualities = packed[_REPORTS.size :]
    hears = {
        _text(address): round(1 / (1 + exp((128 - qualities[place]) / REPORT_STEPS)), 3)
        for address, place in unpack_addresses(qualities[count:]).items()
    }
    return {"link_address": link_address.hex(":"), "hears": hears}


def _greetings(packed: bytes) -> Description:
    return {"greets": [boot.hex() for boot, _, _ in GREETING.iter_unpack(packed)]}


def _prefixes(packed: bytes) -> Description:
    announced = {}
    while packed:
        announcer, _, count = RECORD.unpack_from(packed)
        end = RECORD.size + count * PREFIX.size
        prefixes = PREFIX.iter_unpack(packed[RECORD.size : end])
        announced[_text(announcer)] = [f"{_text(network)}/{length}" for network, length in prefixes]
        packed = packed[end:]
    return {"prefixes": announced}


def _tree(sections: Sections) -> Description:
    if kinds.TREE not in sections:
        return {}
    if kinds.BEACON in sections:
        place = unpack_place(sections[kinds.TREE])
        hops = None if place.hops == DETACHED else place.hops
        return {"tree": {"root": _text(place.root), "number": place.number, "hops": hops}}
    piece = unpack_piece(sections[kinds.TREE])
    whose = "report_from" if piece.way == UP else "order_for"
    node = _text(piece.node) if piece.node else "all"
    return {"topic": piece.topic, whose: node, "piece": f"{piece.index + 1} of {piece.count}"}


def _routes(sections: Sections) -> Description:
    """Only the default protocol's payload is understood. An update holds only some routes."""
    if kinds.HELLO not in sections:
        return {}
    if sections.get(kinds.BEACON, b"")[:1] != bytes([_PREDICTIVE_TAG]):
        return {"payload": sections[kinds.HELLO].hex()}
    offered = advert.unpack_advert(sections[kinds.HELLO], None)
    roster = [_text(address) for address in unpack_addresses(offered.roster)]
    columns = {to: offered.table[place :: len(roster)] for place, to in enumerate(roster)}
    routes = {
        to: {
            "cost": round(advert.COST_OF_CODE.item(column[advert.COST]), 4),
            "hops": column[advert.HOPS],
            "path": [roster[place] for place in column[advert.PATH :] if place != advert.NONE],
        }
        for to, column in columns.items()
        if column[advert.COST] != advert.NONE and column[advert.HOPS]
    }
    return {"routes": routes}


_DESCRIBERS: dict[int, Callable[[bytes], Description]] = {
    kinds.BEACON: _beacon,
    kinds.MOTION: _motion,
    kinds.REPORTS: _reports,
    kinds.GREETINGS: _greetings,
    kinds.PREFIXES: _prefixes,
}
