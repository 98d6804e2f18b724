from ipaddress import IPv4Address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cores import KEY, Wires, address, make_node
from fanetd.core.wire.addresses import pack_addresses, unpack_addresses
from fanetd.core.wire.gate import Gate
from fanetd.core.wire.sections import BadFrame, pack_sections, unpack_sections

seeded = settings(derandomize=True, deadline=None, database=None)
ADDRESSES = st.one_of(st.integers(1, 2**32 - 1), st.integers(address(0), address(253)))


@seeded
@given(st.sets(ADDRESSES, max_size=254))
def test_any_set_of_addresses_survives_the_wire(addresses):
    ordered = tuple(sorted(addresses))
    assert unpack_addresses(pack_addresses(ordered)) == {a: i for i, a in enumerate(ordered)}


def test_a_run_of_addresses_is_coded_as_the_manual_says():
    addresses = [int(IPv4Address(f"10.77.0.{host}")) for host in (1, 2, 3, 7)]
    assert pack_addresses(tuple(addresses)).hex() == "8380e8a4010208"


@seeded
@given(st.dictionaries(st.integers(0, 15), st.binary(max_size=300), min_size=1))
def test_sections_survive_the_wire_whole_and_not_otherwise(sections):
    body = pack_sections(sections)
    assert unpack_sections(body) == sections
    for damaged in (body[:-1], body + b"\x01"):
        with pytest.raises(BadFrame, match="malformed"):
            unpack_sections(damaged)


def test_a_section_of_an_unknown_kind_is_skipped(monkeypatch):
    seal = Gate.seal
    monkeypatch.setattr(
        Gate, "seal", lambda gate, sections, *rest: seal(gate, sections | {14: b"new"}, *rest)
    )
    assert address(1) in Wires(make_node(0), make_node(1)).run(2).nodes[0].routes


def test_a_version_1_frame_still_opens():
    """Peers of different releases share a swarm, so this frame must never stop opening."""
    frame = bytes.fromhex(
        "0124a28d5252b56d0ef1000003e844fe8e3fd0484666e3641b55180ebf23a7b078660838"
    )
    gate = make_node(0, keys=[KEY]).gate
    _, stamp, unicast, body = gate.decrypt(frame, address(1))
    assert (stamp, unicast, unpack_sections(body)) == (1000, False, {1: b"abcd"})
