"""Asks the kernel about a Wi-Fi interface. Names and numbers are those of linux/nl80211.h.

pyroute2 writes the requests. The answers are read here, because its decoder costs many times
as much, and every station is read five times a second. Calls block while the driver works.
"""

import os
import socket
import struct
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from pyroute2 import netlink
from pyroute2.netlink import nl80211

ATTR_IFTYPE, ATTR_MAC, ATTR_STA_INFO, ATTR_MESH_CONFIG, ATTR_PS_STATE = 5, 6, 21, 35, 93
STA_INACTIVE_TIME, STA_SIGNAL, STA_SIGNAL_AVG = 1, 7, 13
STA_TX_PACKETS, STA_TX_RETRIES, STA_TX_FAILED = 10, 11, 12
STA_TID_STATS, TID_TXQ_STATS, TXQ_BACKLOG_PACKETS = 31, 6, 2
MESHCONF_FORWARDING = 19
IFTYPE_STATION, IFTYPE_MESH_POINT = 2, 7
CTRL_ATTR_FAMILY_ID = 1
NLA_TYPE_MASK = 0x3FFF

_MESSAGE = struct.Struct("=IH2xI4x")  # length, type, sequence number
_GENERIC_HEADER_BYTES = 4
_ATTRIBUTE = struct.Struct("=HH")  # length, type

Attributes = dict[int, bytes]


class Station(NamedTuple):
    """As the driver counts. None is what it does not report."""

    link_address: bytes
    signal_dbm: int | None
    inactive_ms: int | None
    packets: int | None
    failed: int | None
    retries: int | None
    queued: int | None = None


def connect() -> socket.socket:
    return socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, netlink.NETLINK_GENERIC)


class Wireless:
    """Raises OSError if the interface is not wireless, or its driver lacks what is asked."""

    def __init__(self, connection: socket.socket, interface: str) -> None:
        connection.settimeout(2)
        self._connection = connection
        self._sequence = 0
        self._index = socket.if_nametoindex(interface)
        self._family = self._find_family(nl80211.NL80211_GENL_NAME)
        (description,) = self._ask(nl80211.NL80211_CMD_GET_INTERFACE)
        self.mode = _number(description, ATTR_IFTYPE)

    def stations(self) -> list[Station]:
        answers = self._ask(nl80211.NL80211_CMD_GET_STATION, netlink.NLM_F_DUMP)
        return [_station(each) for each in answers if ATTR_MAC in each]

    def saves_power(self) -> bool:
        (answer,) = self._ask(nl80211.NL80211_CMD_GET_POWER_SAVE)
        return bool(_number(answer, ATTR_PS_STATE))

    def forwards_by_itself(self) -> bool:
        if self.mode != IFTYPE_MESH_POINT:
            return False
        (answer,) = self._ask(nl80211.NL80211_CMD_GET_MESH_CONFIG)
        return bool(_number(_attributes(answer.get(ATTR_MESH_CONFIG, b"")), MESHCONF_FORWARDING))

    def _find_family(self, name: str) -> int:
        request = netlink.ctrlmsg()
        request.update(cmd=netlink.CTRL_CMD_GETFAMILY, attrs=[("CTRL_ATTR_FAMILY_NAME", name)])
        (answer,) = self._exchange(request, netlink.GENL_ID_CTRL, netlink.NLM_F_ACK)
        return _number(answer, CTRL_ATTR_FAMILY_ID) or 0

    def _ask(self, command: int, flags: int = netlink.NLM_F_ACK) -> list[Attributes]:
        request = nl80211.nl80211cmd()
        request.update(cmd=command, attrs=[("NL80211_ATTR_IFINDEX", self._index)])
        return self._exchange(request, self._family, flags)

    def _exchange(self, request: Any, family: int, flags: int) -> list[Attributes]:
        self._sequence = self._sequence % 0xFFFF_FFFF + 1
        request["header"].update(
            type=family, flags=netlink.NLM_F_REQUEST | flags, sequence_number=self._sequence
        )
        request.encode()
        self._connection.send(request.data)
        answers: list[Attributes] = []
        while True:
            for kind, sequence, body in _messages(self._connection.recv(65_536)):
                if sequence != self._sequence:
                    continue  # what is left of an answer that came too late
                if kind not in (netlink.NLMSG_DONE, netlink.NLMSG_ERROR):
                    answers.append(_attributes(body[_GENERIC_HEADER_BYTES:]))
                elif code := -struct.unpack_from("=i", body)[0]:
                    raise OSError(code, os.strerror(code))
                else:
                    return answers


def _messages(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    at = 0
    while at + _MESSAGE.size <= len(data):
        length, kind, sequence = _MESSAGE.unpack_from(data, at)
        yield kind, sequence, data[at + _MESSAGE.size : at + length]
        at += max(_MESSAGE.size, (length + 3) & ~3)


def _attributes(data: bytes) -> Attributes:
    found, at, last = {}, 0, len(data) - _ATTRIBUTE.size
    while at <= last:
        length, kind = _ATTRIBUTE.unpack_from(data, at)
        found[kind & NLA_TYPE_MASK] = data[at + _ATTRIBUTE.size : at + length]
        at += (length + 3) & ~3 or _ATTRIBUTE.size
    return found


def _number(attributes: Attributes, kind: int, signed: bool = False) -> int | None:
    value = attributes.get(kind)
    return int.from_bytes(value, sys.byteorder, signed=signed) if value else None


def _station(answer: Attributes) -> Station:
    info = _attributes(answer.get(ATTR_STA_INFO, b""))
    # The header calls a signal u8, but it is negative. Drivers leave 0 until they have measured.
    average, last = (_number(info, kind, signed=True) for kind in (STA_SIGNAL_AVG, STA_SIGNAL))
    return Station(
        link_address=answer[ATTR_MAC],
        signal_dbm=average or last or None,
        inactive_ms=_number(info, STA_INACTIVE_TIME),
        packets=_number(info, STA_TX_PACKETS),
        failed=_number(info, STA_TX_FAILED),
        retries=_number(info, STA_TX_RETRIES),
        queued=_queued(info.get(STA_TID_STATS, b"")),
    )


def _queued(classes: bytes) -> int | None:
    """A station has a queue for each of its traffic classes (TIDs)."""
    known = [each for each in map(_backlog, _attributes(classes).values()) if each is not None]
    return sum(known) if known else None


@lru_cache(256)  # most of a station's 17 classes are idle, and read the same every time
def _backlog(statistics: bytes) -> int | None:
    queue = _attributes(statistics).get(TID_TXQ_STATS, b"")
    return _number(_attributes(queue), TXQ_BACKLOG_PACKETS)
