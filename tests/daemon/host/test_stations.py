import asyncio
import errno
import itertools
from unittest.mock import Mock

import msgspec
import pytest
from pyroute2.netlink import nl80211 as library

from fanetd.core.links.counters import StationCounters
from fanetd.host import nl80211
from fanetd.host.nl80211 import Station, Wireless
from fanetd.host.stations import Outcomes, poll_stations
from scripted_radio import ScriptedRadio, station

MAC = bytes.fromhex("02aabbccdd01")
needs_headers = pytest.mark.needs("gcc")


def read(*dump):
    radio = ScriptedRadio()
    radio.dumps.append(dump)
    return Wireless(radio, "lo").stations()


async def polled(source, count):
    taken = asyncio.Queue()
    polling = asyncio.create_task(poll_stations(source, "lo", taken.put_nowait))
    try:
        return [await asyncio.wait_for(taken.get(), 30) for _ in range(count)]
    finally:
        polling.cancel()


def changes(*readings):
    """Packets sent and failed, from each (inactive ms, packets, failed) to the next."""
    outcomes = Outcomes()
    totals = [outcomes.update([Station(MAC, -60, *each, 0)])[0] for each in readings]
    return [(b.sent - a.sent, b.failed - a.failed) for a, b in itertools.pairwise(totals)]


@needs_headers
def test_every_field_is_read_from_where_the_header_puts_it():
    full = station(
        MAC, inactive_ms=12, signal=-70, average=-67, packets=2**32 - 1, retries=40, failed=3
    )
    assert read(full) == [Station(MAC, -67, 12, packets=2**32 - 1, failed=3, retries=40)]


@needs_headers
def test_a_driver_may_leave_out_any_field():
    dump = station(MAC, signal=-70, average=0), station(MAC, signal=0), station(MAC)
    assert [each[1:] for each in read(*dump)] == [(-70, *[None] * 5), (None,) * 6, (None,) * 6]


@needs_headers
def test_the_queue_is_the_backlog_of_every_traffic_class():
    backlogs = [7, *[0] * 5, 2, *[0] * 9, None], [0] * 16, [None] * 17
    assert [each.queued for each in read(*(station(MAC, b) for b in backlogs))] == [9, 0, None]


@needs_headers
def test_a_dump_may_span_datagrams():
    dump = [station(bytes([2, 0, 0, 0, 0, n]), packets=n) for n in range(30)]
    assert [each.packets for each in read(*dump)] == list(range(30))


@needs_headers
def test_the_rest_of_an_abandoned_answer_is_passed_over(monkeypatch):
    radio = ScriptedRadio()
    radio.dumps += [[station(MAC, packets=1)], [station(MAC, packets=2)]]
    wireless = Wireless(radio, "lo")
    with monkeypatch.context() as patch, pytest.raises(TimeoutError):
        patch.setattr(radio, "recv", Mock(side_effect=TimeoutError))
        wireless.stations()
    assert [each.packets for each in wireless.stations()] == [2]


def test_the_real_kernel_answers_a_family_lookup_and_refuses_an_unknown_one(monkeypatch):
    """Without a radio, this is as much of the exchange as a real kernel can check."""
    monkeypatch.setattr(library, "NL80211_GENL_NAME", "no-such-family")
    with nl80211.connect() as connection, pytest.raises(FileNotFoundError):
        Wireless(connection, "lo")
    # The family is found, and then it refuses a command that is not its own.
    monkeypatch.setattr(library, "NL80211_GENL_NAME", "nlctrl")
    with nl80211.connect() as connection, pytest.raises(OSError, match="not supported"):
        Wireless(connection, "lo")


@pytest.mark.parametrize("interface", ["lo", "absent0"])
async def test_polling_ends_quietly_without_a_radio(interface, caplog):
    await asyncio.wait_for(poll_stations(None, interface, pytest.fail), 30)
    assert not caplog.records


@needs_headers
async def test_polling_outlasts_a_passing_error_and_ends_if_the_driver_has_no_counters(monkeypatch):
    radio, taken = ScriptedRadio(), []
    radio.dumps += [
        errno.ENETDOWN,
        [station(MAC, [4], signal=-70, packets=100, failed=10, retries=5)],
        [station(MAC, [3], signal=-72, packets=110, failed=12, retries=25)],
        errno.EOPNOTSUPP,
    ]
    monkeypatch.setattr(nl80211, "connect", lambda: radio)
    await asyncio.wait_for(poll_stations(None, "lo", taken.extend), 60)
    assert taken == [StationCounters(MAC, -70, 0, 0, 0, 4), StationCounters(MAC, -72, 10, 2, 20, 3)]


async def test_the_labs_file_is_read(tmp_path):
    counters = [StationCounters(MAC, -70.5, 10, 2, 20)]
    (tmp_path / "stations.json").write_bytes(msgspec.json.encode(counters))
    assert await polled(str(tmp_path / "stations.json"), 2) == [counters, counters]


def test_packets_stuck_behind_a_dead_link_are_not_delivered():
    assert changes((5, 100, 0), (250, 108, 0), (450, 108, 8)) == [(0, 0), (8, 8)]


def test_without_a_failure_count_nothing_is_delivered():
    assert changes((5, 100, None), (5, 120, None)) == [(0, 0)]


def test_counters_that_start_again_report_nothing_false():
    assert changes((5, 2**32 - 2, 50), (5, 3, 0), (5, 10, 1)) == [(0, 0), (7, 1)]
