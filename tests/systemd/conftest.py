import os
import tomllib

import pytest

from packages import CHECKOUT, CONSTRAINTS, PIP, build_wheel, cached, debootstrap, run

DEBIAN_PACKAGES = [
    *("dbus", "iproute2", "iputils-ping", "libpam-systemd", "mosquitto", "network-manager"),
    *("python3-venv", "systemd", "systemd-sysv"),
]


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def as_root():
    if os.geteuid():
        pytest.skip("building a Debian system needs root")


@pytest.fixture(scope="session")
def image(as_root, pytestconfig, wheel):
    """Debian, with what fanetd depends on installed offline in /opt/fanetd."""

    def build(root):
        debootstrap(root, DEBIAN_PACKAGES)
        for_debian = "--python-version=3.11", "--only-binary=:all:"
        run(*PIP, "download", *for_debian, "-c", CONSTRAINTS, "--dest", root / "wheels", wheel)
        offline = "unshare", "--net", "chroot", root, "env", "-i", "PATH=/usr/bin"
        run(*offline, "python3", "-m", "venv", "/opt/fanetd")
        run(*offline, "sh", "-c", "/opt/fanetd/bin/pip install --no-index /wheels/*.whl")
        run(*offline, "systemctl", "disable", "NetworkManager", "mosquitto")

    needs = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    return cached(pytestconfig, "debian", [DEBIAN_PACKAGES, needs, CONSTRAINTS.read_text()], build)
