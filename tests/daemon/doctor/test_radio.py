"""These need no radio. tests/systemd/test_on_arm.py puts the same checks to a real kernel."""

import pytest
from pyroute2.netlink.rtnl.ifinfmsg import ifinfmsg

from fanetd.config import Config
from fanetd.doctor.interface import check_link
from fanetd.doctor.node import Node
from fanetd.doctor.radio import check_radio
from fanetd.host import nl80211
from scripted_radio import ScriptedRadio


@pytest.mark.needs("gcc")
@pytest.mark.parametrize(
    ("radio", "names"),
    [
        ({}, []),
        ({"saves_power": True}, ["power-saving"]),
        ({"mode": "mesh"}, []),
        ({"mode": "mesh", "forwards": True, "saves_power": None}, ["mesh-forwarding"]),
        ({"mode": "managed", "saves_power": True}, ["access-point", "power-saving"]),
    ],
)
def test_the_radios_settings(monkeypatch, radio, names):
    monkeypatch.setattr(nl80211, "connect", lambda: ScriptedRadio(**radio))
    node = Node(Config(interface="lo", key_file=""), daemon=None, is_service=False)
    assert [each.name for each in check_radio(node)] == names


def link(name, kind):
    message = ifinfmsg()
    message["attrs"] = [
        ("IFLA_IFNAME", name),
        ("IFLA_LINKINFO", {"attrs": [("IFLA_INFO_KIND", kind)]}),
    ]
    message.encode()
    decoded = ifinfmsg(message.data)
    decoded.decode()
    return decoded


def test_batman_is_named_above_or_below_the_interface():
    radio, batman = link("wlan0", "veth"), link("bat0", "batadv")
    assert [each.name for each in check_link(radio, master=batman)] == ["batman"]
    assert [each.name for each in check_link(batman, master=None)] == ["batman"]
    assert not list(check_link(radio, master=None))
