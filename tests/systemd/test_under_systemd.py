"""Two Debian containers, set up by the steps of docs/install.md, with a veth as their radio."""

import json
import shutil
from contextlib import ExitStack

import pytest

from containers import boot, wait_until
from key_files import write_key
from packages import run

pytestmark = [pytest.mark.slow, pytest.mark.needs("debootstrap", "systemd-nspawn", "ip", "pgrep")]

OUR_ROUTE = "ip route show proto 197 | grep '^10.77.0.2 '"
PING = "ping -c 1 -W 1 10.77.0.2"
PICTURE = "http://127.0.0.1:8737/swarm.json"


@pytest.fixture(scope="module")
def nodes(image, wheel, tmp_path_factory):
    shared = tmp_path_factory.mktemp("shared")
    shutil.copy(wheel, shared)
    write_key(shared / "swarm.key")
    with ExitStack() as stack:
        a, b = (
            stack.enter_context(boot(image, tmp_path_factory.mktemp("node"), shared)) for _ in "ab"
        )
        veth = "ip", "link", "add", "wlan0", "type", "veth", "peer", "wlan0", "netns", b.pid
        run("nsenter", f"--target={a.pid}", "--net", *veth)
        for number, node in enumerate((a, b), start=1):
            node.sh(f"""
                /opt/fanetd/bin/pip install --no-index --no-deps --force-reinstall /mnt/*.whl
                /opt/fanetd/bin/fanetd install
                install -m 600 /mnt/swarm.key /etc/fanetd/swarm.key
                ip address add 10.77.0.{number}/24 dev wlan0 && ip link set wlan0 up
                systemctl enable fanetd""")
        b.sh("systemctl start fanetd")
        yield a, b


@pytest.fixture
def node(nodes):
    """The first node, routing to the second."""
    node = nodes[0]
    node.sh("systemctl start fanetd")
    wait_until(lambda: is_routing(node))
    yield node
    print(node.sh("journalctl --lines=60").stdout)


def is_routing(node):
    return node.succeeds(f"fanetd status | grep direct && {OUR_ROUTE} && {PING}")


def faults(node):
    found = json.loads(node.sh("fanetd doctor --json", check=False).stdout)["findings"]
    return {each["name"] for each in found if each["level"] == "fault"}


def test_it_routes_without_root_and_with_one_capability(node):
    status = node.sh(f"cat /proc/{node.show('fanetd', 'MainPID')}/status").stdout
    assert "Uid:\t0\t" not in status
    assert f"CapBnd:\t{1 << 12:016x}" in status
    assert node.sh("cat /proc/sys/net/ipv4/conf/wlan0/forwarding").stdout == "1\n"
    assert node.show("fanetd", "NRestarts") == "0"
    assert "WARNING" not in node.journal("fanetd")
    node.sh("systemd-analyze security --threshold=25 fanetd")
    node.sh("fanetd doctor")


def test_only_the_group_may_ask_and_it_may_not_read_the_key(node):
    outsider = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    member = "setpriv --reuid=nobody --regid=nogroup --groups=fanetd"
    assert node.succeeds(f"{member} fanetd status")
    assert node.succeeds(f"{member} fanetd doctor")
    assert not node.succeeds(f"{outsider} fanetd status")
    assert not node.succeeds(f"{member} cat /etc/fanetd/swarm.key")


def test_other_users_may_not_read_the_files_that_hold_the_brokers_password(node):
    outsider = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    assert node.succeeds(f"{outsider} cat /etc/fanetd/adhoc.conf")
    for name in ("fanetd.toml", "ground.toml"):
        assert not node.succeeds(f"{outsider} cat /etc/fanetd/{name}")
    assert "run the doctor with sudo" in node.sh(f"{outsider} fanetd doctor", check=False).stdout


def test_a_hung_daemon_is_restarted(node):
    hung = node.show("fanetd", "MainPID")
    node.sh(f"kill -STOP {hung}")
    wait_until(lambda: node.show("fanetd", "MainPID") not in (hung, "0"))
    wait_until(lambda: is_routing(node))
    assert "Watchdog timeout" in node.journal("fanetd")


def test_a_restart_keeps_the_routes_and_a_stop_removes_them(node):
    changes = node.sh("""
        ip monitor route > /tmp/routes & trap "kill $!" EXIT
        sleep 1; systemctl restart fanetd; cat /tmp/routes""")
    assert "Deleted" not in changes.stdout
    wait_until(lambda: is_routing(node))
    node.sh("systemctl stop fanetd")
    assert node.sh("ip route show proto 197").stdout == ""
    assert node.show("fanetd", "Result") == "success"


def test_it_opens_a_serial_port_of_the_dialout_group(node):
    node.sh(r"""
        systemd-run --unit=port python3 -c "if 1:
            import os, shutil, signal, time
            port = os.ttyname(os.openpty()[1])
            shutil.chown(port, group='dialout'); os.chmod(port, 0o660)
            os.symlink(port, '/dev/serial0'); signal.pause()"
        sed -i 's/^# \(mavlink = "serial\)/\1/' /etc/fanetd/fanetd.toml
        systemctl restart fanetd""")
    open_files = f"ls -l /proc/{node.show('fanetd', 'MainPID')}/fd"
    wait_until(lambda: node.succeeds(f"{open_files} | grep /dev/pts/"))
    node.sh("sed -i '/^mavlink/d' /etc/fanetd/fanetd.toml; systemctl restart fanetd")


def test_a_model_passes_its_trial_inside_the_units_sandbox(node):
    node.sh("""sed -i '1i policy = "dqn"' /etc/fanetd/fanetd.toml; systemctl restart fanetd""")
    wait_until(lambda: node.succeeds("fanetd status | grep '(shipped), run [1-9]'"))
    node.sh("sed -i 1d /etc/fanetd/fanetd.toml; systemctl restart fanetd")


def test_the_key_arrives_without_credentials_as_on_an_older_systemd(node):
    drop_ins = "/run/systemd/system/fanetd.service.d"
    node.sh(f"""
        mkdir {drop_ins}
        cp /opt/fanetd/lib/*/site-packages/fanetd/systemd/no-credentials.conf {drop_ins}
        systemctl daemon-reload; systemctl restart fanetd""")
    wait_until(lambda: is_routing(node))
    assert not node.succeeds("test -e /run/credentials/fanetd.service/swarm.key")
    node.sh(f"systemctl stop fanetd; rm -r {drop_ins}; systemctl daemon-reload")
    assert not node.succeeds("test -e /run/fanetd-key")


def test_the_ad_hoc_unit_gives_iw_its_settings_and_sets_the_address(nodes):
    """A container has no radio and no device units, so `iw` only records, and BindsTo goes."""
    node = nodes[1]
    node.sh(r"""
        printf '#!/bin/sh\necho "$*" >> /dev/shm/iw\n' > /usr/local/bin/iw
        chmod +x /usr/local/bin/iw
        ip link add wlan1 type veth
        grep -v '^BindsTo' /usr/local/lib/systemd/system/fanetd-adhoc@.service \
            > /etc/systemd/system/fanetd-adhoc@.service""")
    assert not node.succeeds("systemctl start fanetd-adhoc@wlan1")
    wait_until(lambda: "ADDRESS: set it in" in node.journal("fanetd-adhoc@wlan1"))
    for edit in ("s,^ADDRESS=,&10.78.0.9,", "s,^SSID=.*,& # ours,; s,0[.]9$,&/24,"):
        node.sh(f"sed -i '{edit}' /etc/fanetd/adhoc.conf")
        assert not node.succeeds("systemctl restart fanetd-adhoc@wlan1 || test -e /dev/shm/iw")
    node.sh("""
        sed -i 's, # ours,,' /etc/fanetd/adhoc.conf
        systemctl restart fanetd-adhoc@wlan1
        ip address show wlan1 up | grep 'inet 10.78.0.9/24 brd 10.78.0.255'
        grep -x 'dev wlan1 ibss join fanetd 2437 fixed-freq 02:fa:4e:7d:00:01' /dev/shm/iw""")


def test_the_doctor_names_a_stopped_service_and_a_real_network_manager(node):
    node.sh("systemctl stop fanetd")
    assert faults(node) == {"service-failed"}
    node.sh("""
        systemctl start NetworkManager
        nmcli device set wlan0 managed yes && nmcli device disconnect wlan0 || true""")
    wait_until(lambda: "network-manager" in faults(node))
    node.sh("nmcli device set wlan0 managed no")
    assert "network-manager" not in faults(node)
    node.sh("""
        systemctl stop NetworkManager
        ip address replace 10.77.0.1/24 dev wlan0 && ip link set wlan0 up""")


def test_the_ground_station_hears_both_nodes_through_the_example_broker(nodes, node):
    broker = '[mqtt]\nhost = "10.77.0.1"\nusername = "swarm"\npassword = "secret"\n'
    node.sh("""
        cp /etc/fanetd/mosquitto.conf /etc/mosquitto/conf.d/fanetd.conf
        mosquitto_passwd -b -c /etc/mosquitto/fanetd.passwd swarm secret
        sed -i 's/^# username/username/; s/^# password.*/password = "secret"/' \
            /etc/fanetd/ground.toml
        systemctl start mosquitto fanetd-ground""")
    for each in nodes:
        each.sh(f"printf '{broker}' >> /etc/fanetd/fanetd.toml; systemctl restart fanetd")
    fetch = f"from urllib.request import urlopen; print(urlopen('{PICTURE}').read().decode())"
    wait_until(lambda: len(json.loads(node.sh(f'python3 -c "{fetch}"').stdout)["nodes"]) == 2)
    node.sh("fanetd rekey status")
    assert node.show("fanetd-ground", "NRestarts") == "0"
    assert (
        "Uid:\t0\t"
        not in node.sh(f"cat /proc/{node.show('fanetd-ground', 'MainPID')}/status").stdout
    )
