"""Boots Debian's arm64 kernel under qemu, with no network, and runs the wheel in it."""

import json
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from packages import CHECKOUT, cached, install_for_arm, run, unpack_arm_debian

pytestmark = [pytest.mark.slow, pytest.mark.needs("debootstrap", "qemu-system-aarch64", "cpio")]

DEBIAN_PACKAGES = ["iproute2", "iputils-ping", "iw", "kmod", "linux-image-arm64", "python3"]
FLIGHT = CHECKOUT / "tests/data/recordings/gps_loss.tlog"
INIT = """#!/bin/sh
export PATH=/usr/sbin:/usr/bin:/sbin:/bin PYTHONPATH=/fanetd OPENBLAS_NUM_THREADS=1
mkdir -p /proc /sys /dev /run /var/run
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
mount -t debugfs debug /sys/kernel/debug
python3 /arm_guest.py
echo o > /proc/sysrq-trigger; sleep 10
"""
# The machine runs from memory, so it gets only the kernel modules that these tests need.
MODULES = "cfg80211|mac80211.*|rfkill|libarc4|batman-adv|bridge|stp|llc|libcrc32c|crc16|crc32c.*"
ARCHIVE = r"""
{ (cd "$0" && find . | grep -vE '^./(boot|var/cache|usr/share)/|/modules/.*\.ko$' | cpio -o -H newc)
  (cd "$0" && find . | grep -E "/($3)\.ko$" | cpio -o -H newc)
  (cd "$1" && find . | cpio -o -H newc)
} > "$2"
"""


@pytest.fixture(scope="module")
def seen(as_root, pytestconfig, wheel, tmp_path_factory):
    unpack = partial(unpack_arm_debian, packages=DEBIAN_PACKAGES)
    debian = cached(pytestconfig, "debian-arm64", DEBIAN_PACKAGES, unpack)
    ours, disk = tmp_path_factory.mktemp("ours"), tmp_path_factory.mktemp("arm") / "initrd"
    install_for_arm(ours / "fanetd", wheel)
    shutil.copy(Path(__file__).with_name("arm_guest.py"), ours)
    shutil.copy(FLIGHT, ours / "flight.tlog")
    (ours / "init").write_text(INIT)
    (ours / "init").chmod(0o755)
    run("sh", "-ec", ARCHIVE, debian, ours, disk, MODULES)
    console = run(
        *("qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72", "-m", "3G"),
        *("-nic", "none", "-nographic", "-no-reboot", "-append", "console=ttyAMA0 quiet panic=-1"),
        *("-kernel", next(debian.glob("boot/vmlinuz-*")), "-initrd", disk),
        input="",
    ).stdout
    disk.unlink()
    print(console)
    found = re.search(r"^SEEN (.*)", console, re.MULTILINE)
    assert found, "the machine stopped early"
    return json.loads(found[1])


def test_two_daemons_route_over_the_ad_hoc_examples_cell(seen):
    assert seen["machine"] == "aarch64"
    assert seen["neighbour"]["address"] == "10.77.0.2"
    assert seen["exits"] == [0, 0]


def test_the_daemon_reads_the_signal_that_iw_reads(seen):
    by_iw = re.search(r"signal avg:\s*(-\d+)", seen["iw"])[1]
    assert seen["neighbour"]["signal_dbm"] == pytest.approx(int(by_iw), abs=1)


def test_the_kernels_counters_tell_delivered_from_failed(seen):
    assert seen["in_range"]["sent"] >= 10 and seen["in_range"]["failed"] == 0
    assert seen["out_of_range"]["sent"] == seen["out_of_range"]["failed"] >= 10


def test_the_doctor_reads_the_radios_settings(seen):
    assert seen["ad_hoc"] == seen["mended_mesh"] == []
    assert "access-point" in seen["client"]
    assert seen["mesh"] == ["mesh-forwarding"]
    assert "batman" in seen["under_batman"]


def test_motion_is_predicted_as_on_this_machine(seen):
    replay = sys.executable, "-m", "fanetd", "replay", FLIGHT, "--predictions"
    here = subprocess.check_output(replay, text=True).splitlines()[-1]
    on_arm, on_host = ([*map(float, each.split(","))] for each in (seen["prediction"], here))
    assert on_arm == pytest.approx(on_host, abs=1e-6)
