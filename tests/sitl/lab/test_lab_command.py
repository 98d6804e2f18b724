"""`fanetd lab` as a user runs it, and stops it."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import fanetd
import fanetd_sitl
from fanetd.config import DEFAULT_PORT
from fanetd_sitl.lab.ethernet import TEST_PORT, udp_port

pytestmark = pytest.mark.needs("ip")

LAB = [sys.executable, "-m", "fanetd", "lab"]
PAIR = 'warm_up_s = 2\n[motion]\nkind = "fixed"\npositions = [[0, 0, 50], [100, 0, 50]]\n'
NOBODY = 65534


@pytest.fixture(autouse=True)
def pair_scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pair.toml").write_text(PAIR)


def family(pid):
    """A process and its descendants, parents first."""
    found = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            found += family(int(child))
    return found


def is_running(pid):
    with suppress(OSError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


@contextmanager
def flying(*options):
    """Yields the command's process and its family: itself, unshare, the lab, the routers."""
    with subprocess.Popen(
        [*LAB, "pair.toml", "--router=babeld", *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            assert any("warming up" in line for line in command.stderr)
            yield command, family(command.pid)
        finally:
            command.kill()


@pytest.mark.needs("babeld")
@pytest.mark.parametrize(
    ("victim", "how", "last_words"),
    [
        (0, signal.SIGINT, "Aborted"),
        (0, signal.SIGKILL, ""),
        (1, signal.SIGKILL, "the lab stopped"),
        (2, signal.SIGKILL, "the lab stopped"),
    ],
    ids=["ctrl-c", "kill-command", "kill-unshare", "kill-lab"],
)
def test_nothing_is_left_however_it_is_stopped(victim, how, last_words):
    with flying() as (command, processes):
        assert len(processes) == 5
        # A namespace lasts only while a process is in it or a mount holds it.
        namespaces = {str(Path(f"/proc/{pid}/ns/net").readlink()) for pid in processes[1:]}
        assert not [each for each in namespaces if each in Path("/proc/self/mountinfo").read_text()]
        os.kill(processes[victim], how)
        _, errors = command.communicate(timeout=30)
    deadline = time.monotonic() + 30
    while (left := list(filter(is_running, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not left
    assert command.returncode != 0
    assert last_words in errors
    assert "Traceback" not in errors


@pytest.mark.needs("babeld")
def test_a_stalled_lab_and_a_dead_router_are_reported():
    with flying("--seconds=3", "--json") as (command, processes):
        os.kill(processes[2], signal.SIGSTOP)
        os.kill(processes[3], signal.SIGKILL)
        time.sleep(1)
        os.kill(processes[2], signal.SIGCONT)
        output, errors = command.communicate(timeout=30)
    assert json.loads(output)["kept_real_time"] is False
    assert "did not keep real time" in errors
    assert re.search(r"the router on node \d exited with -9", errors)


def as_ordinary_user(command):
    """Under root, as nobody, who is shown Python and the source in a private mount namespace."""
    if os.geteuid():
        return command
    sources = [Path(package.__file__).parents[1] for package in (fanetd, fanetd_sitl)]
    needed = sorted({Path(each).resolve() for each in (sys.base_prefix, sys.prefix, *sources, ".")})
    closed = {
        next((folder for folder in reversed(each.parents) if not folder.stat().st_mode & 1), None)
        for each in needed
    } - {None}
    script = [f"exec {number}<'{each}'" for number, each in enumerate(needed, 3)]
    script += [f"mount -n -t tmpfs -o mode=755 open '{folder}'" for folder in closed]
    script += [
        f"mkdir -p '{each}'; mount -n --no-canonicalize --bind /proc/self/fd/{number} '{each}'"
        for number, each in enumerate(needed, 3)
    ]
    script += [f'exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups "$@"']
    os.chown(".", NOBODY, NOBODY)
    return ["unshare", "--mount", "sh", "-ec", "\n".join(script), "sh", *command]


def frames_in(capture):
    assert capture[:4] == bytes.fromhex("d4c3b2a1")
    start = 24
    while start < len(capture):
        end = start + 16 + int.from_bytes(capture[start + 8 : start + 12], "little")
        yield capture[start + 16 : end]
        start = end


@pytest.mark.needs("setpriv")
def test_an_ordinary_user_flies_opens_a_shell_and_gets_a_report_and_a_capture():
    script = """
        "$0" -m fanetd lab pair.toml --seconds=6 --json --pcap=air.pcap 2>progress & lab=$!
        until grep -qs 'warming up' progress || ! kill -0 $lab; do sleep 0.1; done
        id=$(cat /proc/$lab/task/$lab/children)
        "$0" -m fanetd shell --lab=$id 1 ip -brief address show mesh0 >seen
        wait $lab || { cat progress >&2; exit 1; }
    """
    done = subprocess.run(
        as_ordinary_user(["sh", "-c", script, sys.executable]),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["delivered"] > 0
    assert Path(result["report"]).stat().st_uid != 0
    assert "10.77.0.2/24" in Path("seen").read_text()
    ports = [udp_port(frame) for frame in frames_in(Path("air.pcap").read_bytes())]
    assert ports.count(TEST_PORT) >= result["delivered"]
    assert DEFAULT_PORT in ports


def test_it_says_what_to_do_where_namespaces_are_refused():
    # The limit belongs to the user namespace that the test makes, not to the machine.
    refuse = 'echo 0 >/proc/sys/user/max_net_namespaces; exec "$@"'
    done = subprocess.run(
        ["unshare", "--map-root-user", "sh", "-ec", refuse, "sh", *LAB, "pair.toml"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "cannot create namespaces" in done.stderr
    assert "sysctl user.max_user_namespaces" in done.stderr


def test_a_capture_that_cannot_be_written_is_refused_before_the_flight():
    done = subprocess.run([*LAB, "--pcap=nowhere/air.pcap"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: cannot write")
