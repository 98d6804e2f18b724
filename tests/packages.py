"""Builds what a user installs: a wheel, and a Debian system to put it on."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from fanetd_sitl.lab.peers import search_path

CHECKOUT = Path(__file__).parents[1]
CONSTRAINTS = CHECKOUT / "constraints.txt"
PIP = [sys.executable, "-m", "pip"]


def run(*command, check=True, timeout=900, **options):
    """Runs a program that cannot see the checkout's modules."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, command)),
        env=environment | {"PATH": search_path()},
        capture_output=True,
        text=True,
        timeout=timeout,
        **({"cwd": "/"} | options),
    )
    assert not (check and done.returncode), f"{command}:\n{done.stdout[-3000:]}{done.stderr}"
    return done


def source_files():
    listed = run("git", "ls-files", "-co", "--exclude-standard", cwd=CHECKOUT).stdout
    return [name for name in listed.splitlines() if os.path.lexists(CHECKOUT / name)]


def copy_source(folder):
    """A build leaves files behind, so it gets a copy."""
    for name in source_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, folder / name, follow_symlinks=False)
    return folder


def build_wheel(folder):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, copy_source(folder / "source"))
    return next(folder.glob("*.whl"))


def cached(config, name, recipe, build):
    """A folder in pytest's cache, which `build` fills again only when `recipe` has changed."""
    home = config.cache.mkdir(name)
    folder, stamp = home / "root", home / hashlib.sha256(repr(recipe).encode()).hexdigest()
    if not stamp.exists():
        shutil.rmtree(home)
        folder.mkdir(parents=True)
        build(folder)
        stamp.touch()
    return folder


def debootstrap(folder, packages, *options):
    # Its mounts go away with this mount namespace, even if it fails.
    minimal = "--variant=minbase", f"--include={','.join(packages)}"
    run("unshare", "--mount", "debootstrap", *minimal, *options, "bookworm", folder)


def unpack_arm_debian(root, packages):
    """Runs none of it, so the kernel need not know how to start an Arm program."""
    debootstrap(root, packages, "--arch=arm64", "--download-only")
    for package in root.glob("var/cache/apt/archives/*.deb"):
        run("dpkg-deb", "--extract", package, root)
    run(sys.executable, "-m", "compileall", "-q", root / "usr/lib/python3.11", check=False)


def install_for_arm(folder, *requirements):
    platforms = [f"--platform=manylinux{each}_aarch64" for each in ("_2_28", "2014")]
    for_debian = "--python-version=3.11", "--only-binary=:all:", *platforms
    run(*PIP, "install", *for_debian, "-c", CONSTRAINTS, "--target", folder, *requirements)
