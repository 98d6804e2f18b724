import json

import pytest

pytestmark = pytest.mark.needs("ip")

RIVAL = """
cp /bin/sh babeld; ./babeld -c 'while :; do sleep 1; done' {} &
until grep -q babeld /proc/$!/comm; do sleep 0.05; done"""
NMCLI = r"printf '#!/bin/sh\necho {}; echo {}' > bin/nmcli; chmod +x bin/nmcli"
NO_RIGHTS = "setpriv --bounding-set=-all --inh-caps=-all"

FAULTS = [
    ("echo 'intreface = 1' >> fanetd.toml", "configuration", "intreface"),
    ("echo 'policy = \"best\"' >> fanetd.toml", "configuration", "best"),
    ("rm swarm.key", "key", "No such file"),
    ("chmod 644 swarm.key", "key", "chmod 600"),
    ("ip link del wlan0", "interface-absent", "there are: lo"),
    ("ip link set wlan0 down", "interface-down", "wlan0 is down"),
    ("ip address flush wlan0", "no-address", "no IPv4 address"),
    ("ip link set wlan0 mtu 600", "interface-unfit", "600"),
    (
        "ip link set air down; while ip link show wlan0 | grep -q 'state UP'; do sleep 0.1; done",
        "no-carrier",
        "joined no network",
    ),
    ("ip link add br0 type bridge; ip link set wlan0 master br0", "interface-enslaved", "br0"),
    ("mount -n --bind -o ro /proc/sys /proc/sys", "sysctl", "read-only"),
    (NMCLI.format("wifi", '"100 (connected)"'), "network-manager", "holds wlan0"),
    (RIVAL.format("wlan0"), "other-router", "babeld"),
    ("ip route add 10.77.0.9 via 10.77.0.2 proto babel", "foreign-routes", "10.77.0.9/32"),
    ("echo 'mavlink = \"/dev/ttyNONE\"' >> fanetd.toml", "serial-absent", "/dev/ttyNONE"),
    (
        "echo 'null -W- (EC) 1:3' > consoles; mount -n --bind consoles /proc/consoles\n"
        "echo 'mavlink = \"/dev/null\"' >> fanetd.toml",
        "serial-console",
        "/dev/null",
    ),
]


@pytest.mark.parametrize(("script", "name", "words"), FAULTS, ids=[each[1] for each in FAULTS])
def test_one_fault_gives_one_finding(faults_after, script, name, words):
    faults = faults_after(script)
    assert list(faults) == [name]
    assert words in faults[name]["problem"]


def test_what_does_no_harm_is_no_fault(faults_after):
    harmless = [
        "ip route add default via 10.77.0.254",
        "echo 1 > /proc/sys/net/ipv4/conf/all/rp_filter",  # the daemon will set it
        RIVAL.format("eth0"),
        NMCLI.format("ethernet", '"100 (connected)"'),
    ]
    assert faults_after("\n".join(harmless)) == {}


def test_a_user_without_rights_is_told_which_are_missing(machine):
    script = "touch port; chmod 0 port; echo \"mavlink = '$PWD/port'\" >> fanetd.toml"
    found = json.loads(machine(f"{script}; {NO_RIGHTS} doctor --json").stdout)["findings"]
    assert [(each["level"], each["name"]) for each in found] == [
        ("fault", "capability"),
        ("note", "firewall-unchecked"),
        ("fault", "serial-forbidden"),
        ("note", "not-running"),
    ]


def test_a_user_who_may_not_read_or_ask_is_sent_to_sudo(faults_after):
    script = "mkdir -m 0 state; chmod 0 fanetd.toml"
    faults = faults_after(script, f"{NO_RIGHTS} doctor --state-dir state")
    assert faults["configuration"]["mend"] == "run the doctor with sudo"
    assert "may not ask the daemon in state: use sudo" in faults["no-status"]["problem"]


def test_an_observer_expects_another_router_and_needs_no_rights(faults_after):
    script = RIVAL.format("wlan0") + "\nip route add 10.77.0.9 via 10.77.0.2 proto babel"
    assert faults_after(script, f"{NO_RIGHTS} doctor --observe-only") == {}


def test_it_changes_nothing_and_prints_how_to_mend(machine):
    state = "{ ip address; ip -4 route; ls -R; grep -r . /proc/sys/net/ipv4/conf; } | cksum"
    no_ipv6 = "echo 1 > /proc/sys/net/ipv6/conf/all/disable_ipv6 || true"
    done = machine(f"{no_ipv6}; ip address flush wlan0; {state}; doctor || {state}")
    before, *report, after = done.stdout.splitlines()
    assert before == after
    fault = report.index("FAULT  interface: wlan0 has no IPv4 address")
    assert "ip address add" in report[fault + 1]
    assert "note   autopilot: this node has no position" in done.stdout
    assert "ok     key" in report and "ok     firewall" not in report
