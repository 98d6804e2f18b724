"""Real rules in a real kernel. Each printed mend is then run, and must clear its fault."""

import json

import pytest

pytestmark = pytest.mark.needs("ip", "nft", "iptables")

NFTABLES = """nft -f - <<'END'
table inet filter {
    chain services { tcp dport 22 accept; udp dport { 53, 6000-6700 } accept; }
    chain input {
        type filter hook input priority 0; policy drop;
        ct state vmap { established : accept, invalid : drop }
        iifname "lo" accept; ip protocol icmp accept; ip saddr 192.168.0.0/16 accept
        counter jump services
    }
    chain output { type filter hook output priority 0; oifname "wl*" udp dport != 53 reject; }
    chain forward { type filter hook forward priority 0; iifname != "wlan0" accept; drop; }
}
END"""
IPTABLES = """{}-restore <<'END'
*filter
:INPUT DROP [0:0]
:FORWARD DROP [0:0]
:OUTPUT ACCEPT [0:0]
:LOCAL - [0:0]
-A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
-A INPUT -j LOCAL
-A INPUT -p udp -m multiport --dports 53,6000:6700 -m comment --comment "-j x" -j ACCEPT
-A LOCAL -m addrtype --dst-type BROADCAST -j RETURN
-A LOCAL -j ACCEPT
-A FORWARD -i docker0 ! -o docker0 -j ACCEPT
-A OUTPUT -o wl+ ! -d 10.0.0.0/8 -j REJECT
COMMIT
END"""


@pytest.mark.parametrize(
    "rules",
    [NFTABLES, IPTABLES.format("iptables-nft"), IPTABLES.format("iptables-legacy")],
    ids=["nftables", "iptables-nft", "iptables-legacy"],
)
def test_a_closed_firewall_is_named_and_its_mend_works(faults_after, machine, rules):
    faults = faults_after(rules)
    assert list(faults) == ["firewall-input", "firewall-output", "firewall-forward"]
    mends = [each["mend"].removeprefix("sudo ").partition(";")[0] for each in faults.values()]
    mended = machine("\n".join([rules, *mends, "doctor"]))
    assert "ok     firewall" in mended.stdout


def test_a_rule_that_cannot_be_worked_out_is_only_a_note(machine):
    done = machine("iptables -A FORWARD -m limit --limit 5/s -j DROP; doctor --json")
    (found,) = [each for each in json.loads(done.stdout)["findings"] if each["check"] == "firewall"]
    assert (found["name"], found["level"], done.returncode) == ("firewall-forward", "note", 0)


def test_legacy_rules_that_cannot_be_read_are_not_called_ok(machine):
    hide = "iptables-legacy -P INPUT DROP; chmod 0 /proc/net/ip_tables_names"
    done = machine(f"{hide}; setpriv --bounding-set=-dac_override,-dac_read_search doctor --json")
    (found,) = [each for each in json.loads(done.stdout)["findings"] if each["check"] == "firewall"]
    assert found["name"] == "firewall-unchecked"
