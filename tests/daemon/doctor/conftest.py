import json
import os
import subprocess
import sys

import pytest

from fanetd_sitl.lab.environment import lab_environment
from key_files import write_key

HEALTHY = """
ip link add wlan0 type veth peer air
ip address add 10.77.0.1/24 dev wlan0
ip link set air up && ip link set wlan0 up
until ip link show wlan0 | grep -q 'state UP'; do sleep 0.05; done
"""


@pytest.fixture
def machine(tmp_path):
    """Runs a script on a healthy machine of its own, where `doctor` checks it."""
    write_key(tmp_path / "swarm.key")
    (tmp_path / "fanetd.toml").write_text(
        'interface = "wlan0"\nkey_file = "swarm.key"\nstate_dir = "state"\n'
    )
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "doctor").write_text(
        f'#!/bin/sh\nexec {sys.executable} -m fanetd doctor --config fanetd.toml "$@"\n'
    )
    (programs / "doctor").chmod(0o755)
    environment = lab_environment()
    environment["PATH"] = f"{programs}:{environment['PATH']}"
    # A /run of its own keeps the host's services, such as NetworkManager, out of sight.
    isolated = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
    # In two steps, or the new network's files in /proc would belong to nobody.
    isolated = ["unshare", "--map-root-user", *isolated] if os.geteuid() else isolated

    def run(script):
        return subprocess.run(
            [*isolated, "sh", "-ec", f"mount -n -t tmpfs run /run\n{HEALTHY}\n{script}"],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run


@pytest.fixture
def faults_after(machine):
    """The faults that the doctor finds once a script has run, by name."""

    def examine(script, doctor="doctor"):
        done = machine(f"{script}\n{doctor} --json")
        assert done.stdout, done.stderr
        report = json.loads(done.stdout)
        faults = {each["name"]: each for each in report["findings"] if each["level"] == "fault"}
        assert (done.returncode, report["ok"]) == ((1, False) if faults else (0, True))
        return faults

    return examine
