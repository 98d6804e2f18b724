"""Runs inside the Arm machine of test_on_arm.py, and prints what it saw there.

mac80211_hwsim gives radios that are simulated below the kernel's real Wi-Fi stack.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from fanetd.config import Config
from fanetd.doctor.node import Node
from fanetd.doctor.radio import check_radio
from fanetd.host import nl80211
from fanetd.host.control import ask
from fanetd.host.installation import SHIPPED
from fanetd.host.stations import Outcomes
from fanetd.keys import SWARM, new_key, write_key_file

FANETD = f"{sys.executable} -m fanetd"
AWAY = "ip netns exec away "


def sh(command, check=True):
    print("+", command, flush=True)
    return subprocess.run(command, shell=True, check=check, stdout=subprocess.PIPE).stdout


def wait_until(condition):
    while not (result := condition()):  # the test outside keeps the time
        time.sleep(1)
    return result


def join(interface, address, place=""):
    """Runs the ad-hoc unit's own commands, with the example's settings."""
    os.environ.update(re.findall(r"^(\w+)=(.*)", (SHIPPED / "adhoc.conf").read_text(), re.M))
    os.environ["ADDRESS"] = address
    unit = (SHIPPED / "fanetd-adhoc@.service").read_text()
    for may_fail, command in re.findall(r"^ExecStart=(-?)(.*)", unit, re.M):
        sh(place + command.replace("%I", interface).replace("$$", "$"), check=not may_fail)


def start_daemon(interface, place=""):
    flags = f"--interface {interface} --key-file /run/key --state-dir /run/{interface}"
    return subprocess.Popen(f"{place}{FANETD} run {flags}".split())


def neighbour_with_signal():
    status = ask(Path("/run/wlan0"), {"command": "status"})
    return status["routes"] and next((n for n in status["neighbours"] if n["signal_dbm"]), None)


def outcome_of_ten_pings(radio):
    outcomes = Outcomes()
    outcomes.update(radio.stations())
    sh("ping -q -c 10 -i 0.1 -W 1 10.77.0.2", check=False)
    (totals,) = outcomes.update(radio.stations())
    return {"sent": totals.sent, "failed": totals.failed}


def radio_findings(interface):
    node = Node(Config(interface=interface, key_file=""), daemon=None, is_service=False)
    return [each.name for each in check_radio(node)]


def see_daemons(seen):
    write_key_file(Path("/run/key"), {SWARM: [new_key()]})
    daemons = start_daemon("wlan0"), start_daemon("wlan1", AWAY)
    wait_until(Path("/run/wlan0/control.sock").exists)
    wait_until(lambda: b"via" in sh("ip route show proto 197"))
    seen["neighbour"] = wait_until(neighbour_with_signal)
    seen["iw"] = sh("iw dev wlan0 station dump").decode()
    sh("ping -c 1 -w 60 10.77.0.2")
    for daemon in daemons:
        daemon.terminate()
    seen["exits"] = [daemon.wait() for daemon in daemons]


def see_counters(seen):
    address = json.loads(sh(f"{AWAY}ip -json link show wlan1"))[0]["address"]
    sh(f"ip neighbour replace 10.77.0.2 lladdr {address} dev wlan0")
    with nl80211.connect() as connection:
        radio = nl80211.Wireless(connection, "wlan0")
        seen["in_range"] = outcome_of_ten_pings(radio)
        Path("/sys/kernel/debug/ieee80211/phy1/hwsim/group").write_text("2")
        seen["out_of_range"] = outcome_of_ten_pings(radio)


def see_radio_findings(seen):
    seen["ad_hoc"], seen["client"] = radio_findings("wlan0"), radio_findings("wlan2")
    sh("iw dev wlan2 set type mp && ip link set wlan2 up && iw dev wlan2 mesh join test")
    seen["mesh"] = radio_findings("wlan2")
    sh("iw dev wlan2 set mesh_param mesh_fwding 0")
    seen["mended_mesh"] = radio_findings("wlan2")
    sh("modprobe batman-adv && ip link add bat0 type batadv && ip link set wlan2 master bat0")
    report = sh(f"{FANETD} doctor --interface wlan2 --key-file /run/key --json", check=False)
    seen["under_batman"] = [each["name"] for each in json.loads(report)["findings"]]


def see_prediction(seen):
    rows = sh(f"{FANETD} replay /flight.tlog --predictions")
    seen["prediction"] = rows.decode().splitlines()[-1]


def main():
    seen = {"machine": os.uname().machine, "kernel": os.uname().release}
    sh("depmod && modprobe mac80211_hwsim radios=3")
    sh("ip netns add away && iw phy phy1 set netns name away")
    join("wlan0", "10.77.0.1/24")
    join("wlan1", "10.77.0.2/24", AWAY)
    for see in (see_daemons, see_counters, see_radio_findings, see_prediction):
        see(seen)
    print("SEEN", json.dumps(seen), flush=True)


if __name__ == "__main__":
    main()
