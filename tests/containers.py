"""Boots a real systemd in a container that has no network but what the test gives it."""

import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from packages import run

# The container gets mounts and a control group of its own, so the host need not run systemd.
BOOT = """
set -e
echo $$ > "$CGROUP/cgroup.procs"
mount -t tmpfs run /run
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs changes "$FOLDER" && cd "$FOLDER" && mkdir upper work root
mount -t overlay image -o "lowerdir=$IMAGE,upperdir=upper,workdir=work" root
exec systemd-nspawn --directory=root --register=no --keep-unit --private-network \
    --console=pipe --link-journal=no --bind-ro="$SHARED:/mnt" --boot
"""


def wait_until(condition, timeout=90):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.2)
    return result


class Container:
    def __init__(self, pid):
        self.pid = pid

    def sh(self, script, check=True):
        path = "PATH=/usr/local/bin:/usr/sbin:/usr/bin"
        enter = "nsenter", f"--target={self.pid}", "--all", "env", "-i", path
        return run(*enter, "sh", "-ec", script, check=check, timeout=180)

    def succeeds(self, script):
        return self.sh(script, check=False).returncode == 0

    def show(self, unit, name):
        return self.sh(f"systemctl show --value --property={name} {unit}").stdout.strip()

    def journal(self, unit):
        return self.sh(f"journalctl --output=cat --unit={unit}").stdout


@contextmanager
def boot(image, folder, shared):
    """Nothing is written to `image`. The container sees `shared` as /mnt."""
    cgroup = _own_cgroup() / f"fanetd-test-{uuid.uuid4().hex}"
    cgroup.mkdir()
    settings = f"CGROUP={cgroup}", f"FOLDER={folder}", f"IMAGE={image}", f"SHARED={shared}"
    nspawn = subprocess.Popen(
        ["env", *settings, "unshare", "--mount", "sh", "-c", BOOT], stdin=subprocess.DEVNULL
    )
    try:
        container = Container(wait_until(lambda: _init_process(nspawn)))
        state = "systemctl is-system-running | grep -E 'running|degraded'"
        wait_until(lambda: container.succeeds(state))
        yield container
    finally:
        (cgroup / "cgroup.kill").write_text("1")
        nspawn.wait()
        wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for each in sorted([cgroup, *cgroup.rglob("*")], reverse=True):
            if each.is_dir():
                each.rmdir()


def _own_cgroup():
    mount = run("findmnt", "--types=cgroup2", "--first-only", "-no", "TARGET").stdout.strip()
    return Path(mount + Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip())


def _init_process(nspawn):
    assert nspawn.poll() is None, "the container did not boot"
    children = run("pgrep", "--parent", nspawn.pid, "--exact", "systemd", check=False)
    return children.stdout.strip()
