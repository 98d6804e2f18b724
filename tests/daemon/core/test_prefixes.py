from ipaddress import IPv4Network

import pytest

from cores import Wires, address, in_a_line, make_node


def installed(node):
    return {
        str(IPv4Network(prefix)): hop - address(0) for prefix, hop in node.prefixes.routes.items()
    }


def line(announce, accept):
    nodes = make_node(0, accept=accept), make_node(1), make_node(2, announce=announce)
    return Wires(*nodes, hears=in_a_line).run(8)


@pytest.mark.parametrize(
    ("announce", "accept", "expected"),
    [
        ("192.168.7.0/24", [], False),
        ("192.168.7.0/24", ["192.168.0.0/16"], True),
        ("192.168.0.0/15", ["192.168.0.0/16"], False),
        ("0.0.0.0/0", ["192.168.0.0/16"], False),
        ("0.0.0.0/0", ["0.0.0.0/0"], True),
        ("8.8.8.0/24", ["0.0.0.0/0"], False),
        ("10.77.0.2/32", ["10.0.0.0/8"], False),
    ],
)
def test_a_node_installs_only_what_it_accepts(announce, accept, expected):
    wires = line([announce], accept)
    assert installed(wires.nodes[0]) == ({announce: 1} if expected else {})
    assert installed(wires.nodes[1]) == {}


def test_a_prefix_goes_with_its_announcer_and_reaches_a_latecomer():
    wires = line(["192.168.7.0/24"], ["192.168.0.0/16"])
    wires.nodes[0] = make_node(0, now=wires.now, boot=1, accept=["192.168.0.0/16"])
    assert installed(wires.run(7).nodes[0]) == {"192.168.7.0/24": 1}
    wires.nodes.pop()
    assert installed(wires.run(2).nodes[0]) == {}


@pytest.mark.parametrize("boot", range(1, 5))
@pytest.mark.parametrize("announce", [[], ["192.168.8.0/24"]])
def test_a_restart_with_other_prefixes_replaces_the_old_ones(announce, boot):
    wires = line(["192.168.7.0/24"], ["192.168.0.0/16"])
    wires.nodes[2] = make_node(2, now=wires.now, boot=boot, announce=announce)
    assert installed(wires.run(10).nodes[0]) == dict.fromkeys(announce, 1)


def test_a_node_with_the_uplink_still_accepts_payloads():
    ground = make_node(0, announce=["0.0.0.0/0"], accept=["192.168.0.0/16", "0.0.0.0/0"])
    Wires(ground, make_node(1, announce=["192.168.7.0/24", "0.0.0.0/0"])).run(3)
    assert installed(ground) == {"192.168.7.0/24": 1}
