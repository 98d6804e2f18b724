"""Stands in for the kernel's side of nl80211, with every number taken from the kernel's headers."""

import errno
import re
import struct
import subprocess
import tempfile
from collections import deque
from functools import cache
from pathlib import Path
from types import SimpleNamespace

FAMILY = 0x21


@cache
def header():
    """The C compiler works out each constant that this file names."""
    names = sorted(set(re.findall(r"\b(?:NL80211|NLMSG|NL[AM]_F|CTRL|GENL)_[A-Z_\d]+", _source())))
    prints = "".join(f'printf("%d\\n", {name});' for name in names)
    includes = "".join(
        f"#include <{each}.h>\n" for each in ("stdio", "linux/genetlink", "linux/nl80211")
    )
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/constants"
        source = f"{includes}int main(void) {{ {prints} }}"
        subprocess.run(["gcc", "-xc", "-", "-o", program], input=source, text=True, check=True)
        values = subprocess.check_output([program]).split()
    return SimpleNamespace(**dict(zip(names, map(int, values), strict=True)))


def _source():
    return Path(__file__).read_text()


def attribute(kind, value, layout=None):
    if layout:
        value = struct.pack(f"={layout}", value)
    return struct.pack("=HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def traffic_classes(backlogs):
    """mac80211 numbers them from 1. One whose backlog is None has no queue."""
    h, classes = header(), b""
    for number, packets in enumerate(backlogs, 1):
        statistics = (
            attribute(h.NL80211_TID_STATS_RX_MSDU, 91, "Q")
            + attribute(h.NL80211_TID_STATS_PAD, b"")
            + attribute(h.NL80211_TID_STATS_TX_MSDU, 92, "Q")
            + attribute(h.NL80211_TID_STATS_TX_MSDU_FAILED, 93, "Q")
        )
        if packets is not None:
            queue = (
                attribute(h.NL80211_TXQ_STATS_BACKLOG_BYTES, 1500 * packets, "I")
                + attribute(h.NL80211_TXQ_STATS_BACKLOG_PACKETS, packets, "I")
                + attribute(h.NL80211_TXQ_STATS_FLOWS, 94, "I")
                + attribute(h.NL80211_TXQ_STATS_TX_PACKETS, 95, "I")
            )
            statistics += attribute(h.NL80211_TID_STATS_TXQ_STATS, queue)
        classes += attribute(number, statistics)
    return classes


def station(mac, backlogs=None, **values):
    """One station of a dump, amid the other attributes that mac80211 sends."""
    h = header()
    wanted = {
        "inactive_ms": (h.NL80211_STA_INFO_INACTIVE_TIME, "I"),
        "signal": (h.NL80211_STA_INFO_SIGNAL, "b"),
        "average": (h.NL80211_STA_INFO_SIGNAL_AVG, "b"),
        "packets": (h.NL80211_STA_INFO_TX_PACKETS, "I"),
        "retries": (h.NL80211_STA_INFO_TX_RETRIES, "I"),
        "failed": (h.NL80211_STA_INFO_TX_FAILED, "I"),
    }
    rate = attribute(h.NL80211_RATE_INFO_BITRATE32, 120, "I")
    others = [
        (h.NL80211_STA_INFO_CONNECTED_TIME, 71, "I"),
        (h.NL80211_STA_INFO_ASSOC_AT_BOOTTIME, 72, "Q"),
        (h.NL80211_STA_INFO_RX_BYTES, 73, "I"),
        (h.NL80211_STA_INFO_TX_BYTES, 74, "I"),
        (h.NL80211_STA_INFO_RX_BYTES64, 75, "Q"),
        (h.NL80211_STA_INFO_TX_BYTES64, 76, "Q"),
        (h.NL80211_STA_INFO_RX_DURATION, 77, "Q"),
        (h.NL80211_STA_INFO_TX_DURATION, 78, "Q"),
        (h.NL80211_STA_INFO_AIRTIME_WEIGHT, 256, "H"),
        (h.NL80211_STA_INFO_CHAIN_SIGNAL, attribute(0, -1, "b")),
        (h.NL80211_STA_INFO_TX_BITRATE, rate),
        (h.NL80211_STA_INFO_RX_BITRATE, rate),
        (h.NL80211_STA_INFO_RX_PACKETS, 79, "I"),
        (h.NL80211_STA_INFO_EXPECTED_THROUGHPUT, 80, "I"),
        (h.NL80211_STA_INFO_STA_FLAGS, bytes(8)),
        (h.NL80211_STA_INFO_RX_DROP_MISC, 81, "Q"),
    ]
    if backlogs:
        others.append((h.NL80211_STA_INFO_TID_STATS, traffic_classes(backlogs)))
    ours = [(wanted[name][0], value, wanted[name][1]) for name, value in values.items()]
    info = b"".join(attribute(*each) for each in others[:4] + ours + others[4:])
    return (
        attribute(h.NL80211_ATTR_IFINDEX, 1, "I")
        + attribute(h.NL80211_ATTR_MAC, mac)
        + attribute(h.NL80211_ATTR_GENERATION, 9, "I")
        + attribute(h.NL80211_ATTR_STA_INFO | h.NLA_F_NESTED, info)
    )


class ScriptedRadio:
    """Takes the place of the netlink socket, for an interface with this index."""

    def __init__(self, index=1, mode="ad-hoc", saves_power=False, forwards=False):
        h = header()
        self.dumps = deque()  # each a list of stations or an error number; the last one stays
        self._index = index
        self._unread = deque()
        modes = {
            "ad-hoc": h.NL80211_IFTYPE_ADHOC,
            "managed": h.NL80211_IFTYPE_STATION,
            "mesh": h.NL80211_IFTYPE_MESH_POINT,
        }
        power = h.NL80211_PS_ENABLED if saves_power else h.NL80211_PS_DISABLED
        mesh = attribute(h.NL80211_MESHCONF_TTL, 31, "B")
        mesh += attribute(h.NL80211_MESHCONF_FORWARDING, forwards, "B")
        self._answers = {
            h.NL80211_CMD_GET_INTERFACE: attribute(h.NL80211_ATTR_IFTYPE, modes[mode], "I"),
            h.NL80211_CMD_GET_MESH_CONFIG: attribute(h.NL80211_ATTR_MESH_CONFIG, mesh),
        }
        if saves_power is not None:
            answer = attribute(h.NL80211_ATTR_PS_STATE, power, "I")
            self._answers[h.NL80211_CMD_GET_POWER_SAVE] = answer

    def send(self, request):
        h = header()
        _, family, self._flags, self._sequence, _, command = struct.unpack_from("=IHHIIB", request)
        assert self._flags & h.NLM_F_REQUEST
        if (family, command) == (h.GENL_ID_CTRL, h.CTRL_CMD_GETFAMILY):
            assert request[20:] == attribute(h.CTRL_ATTR_FAMILY_NAME, b"nl80211\0")
            return self._answer(family, attribute(h.CTRL_ATTR_FAMILY_ID, FAMILY, "H"))
        assert family == FAMILY
        if request[20:] != attribute(h.NL80211_ATTR_IFINDEX, self._index, "I"):
            return self._end(h.NLMSG_ERROR, errno.ENODEV)
        if command == h.NL80211_CMD_GET_STATION and self._flags & h.NLM_F_DUMP == h.NLM_F_DUMP:
            return self._dump(self.dumps.popleft() if len(self.dumps) > 1 else self.dumps[0])
        if command not in self._answers:
            return self._end(h.NLMSG_ERROR, errno.EOPNOTSUPP)
        return self._answer(family, self._answers[command])

    def _dump(self, stations):
        if isinstance(stations, int):
            return self._end(header().NLMSG_DONE, stations)
        messages = [self._message(FAMILY, bytes(4) + each) for each in stations]
        self._unread += [b"".join(messages[at : at + 8]) for at in range(0, len(messages), 8)]
        return self._end(header().NLMSG_DONE, 0)

    def _answer(self, family, attributes):
        self._unread.append(self._message(family, bytes(4) + attributes))
        if self._flags & header().NLM_F_ACK:
            self._end(header().NLMSG_ERROR, 0)

    def _end(self, kind, code):
        self._unread.append(self._message(kind, struct.pack("=i", -code)))

    def _message(self, kind, body):
        return struct.pack("=IHHII", 16 + len(body), kind, 0, self._sequence, 0) + body

    def recv(self, size):
        return self._unread.popleft()

    def settimeout(self, seconds):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass
